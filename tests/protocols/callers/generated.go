package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"

	ordinate "example.com/ordinate/client"
)

var ctx = context.Background()

func must[T any](value T, _ *http.Response, err error) T {
	if err != nil {
		log.Fatalf("%#v", err)
	}
	return value
}

func trainAndPredict(client *ordinate.APIClient, body ordinate.TrainBody) float64 {
	body.Target, body.Algorithm = "y", "linear"
	version := must(client.TrainAPI.Train(ctx, "go").TrainBody(body).Execute())
	ref := fmt.Sprint("go@", version.Version)
	must(client.ReportsAPI.GetSummary(ctx, ref).Execute())
	rows := ordinate.PredictBody{Rows: []any{map[string]int{"x": 10}}}
	reply := must(client.PredictAPI.Predict(ctx, ref).PredictBody(rows).Interval(0.9).Execute())
	return reply.Predictions[0].(float64)
}

func main() {
	configuration := ordinate.NewConfiguration()
	configuration.Servers = ordinate.ServerConfigurations{{URL: os.Args[1]}}
	client := ordinate.NewAPIClient(configuration)

	var inline, stored ordinate.TrainBody
	inline.SetParams(ordinate.Params{LinearParams: &ordinate.LinearParams{Degree: 1}})
	for x := range 30 {
		inline.Rows = append(inline.Rows, map[string]int{"x": x, "y": 1 + 2*x})
	}
	file, err := os.Open(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	stored.SetDataset(must(client.DatasetsAPI.UploadDataset(ctx).File(file).Execute()).Id)
	fmt.Printf("%.3f %.3f\n", trainAndPredict(client, inline), trainAndPredict(client, stored))
}
