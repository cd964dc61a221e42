import java.io.File;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.openapitools.client.ApiClient;
import org.openapitools.client.api.DatasetsApi;
import org.openapitools.client.api.PredictApi;
import org.openapitools.client.api.ReportsApi;
import org.openapitools.client.api.TrainApi;
import org.openapitools.client.model.LinearParams;
import org.openapitools.client.model.Params;
import org.openapitools.client.model.PredictBody;
import org.openapitools.client.model.TrainBody;

public class Generated {
    static final ApiClient CLIENT = new ApiClient();

    public static void main(String[] args) throws Exception {
        CLIENT.updateBaseUri(args[0]);
        var inline = new TrainBody().params(new Params(new LinearParams().degree(1)));
        for (int x = 0; x < 30; x++) {
            inline.addRowsItem(Map.of("x", x, "y", 1 + 2 * x));
        }
        var upload = DatasetsApi.APIUploadDatasetRequest.newBuilder()._file(new File(args[1])).build();
        var stored = new TrainBody().dataset(new DatasetsApi(CLIENT).uploadDataset(upload).getId());
        System.out.printf(Locale.ROOT, "%.3f %.3f%n", trainAndPredict(inline), trainAndPredict(stored));
    }

    static double trainAndPredict(TrainBody body) throws Exception {
        body.target("y").algorithm("linear");
        var train = TrainApi.APITrainRequest.newBuilder().name("java").trainBody(body).build();
        String ref = "java@" + new TrainApi(CLIENT).train(train).getVersion();
        new ReportsApi(CLIENT).getSummary(ReportsApi.APIGetSummaryRequest.newBuilder().ref(ref).build());
        var rows = new PredictBody().rows(List.of(Map.of("x", 10))).interval(0.9);
        var predict = PredictApi.APIPredictRequest.newBuilder().ref(ref).predictBody(rows).build();
        return (Double) new PredictApi(CLIENT).predict(predict).getPredictions().get(0);
    }
}
