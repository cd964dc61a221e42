import { openAsBlob } from "node:fs";
import type { components } from "./schema";
import { Configuration, DatasetsApi, PredictApi, ReportsApi, TrainApi, type TrainBody } from "./typescript-fetch";

// With openapi-typescript's types, this compiles only while the other fields and parameters are optional.
const fields = {
  target: "y",
  algorithm: "linear",
  params: { degree: 1 },
} satisfies components["schemas"]["TrainBody"];

const [url, file] = process.argv.slice(2);
const configuration = new Configuration({ basePath: url });

async function trainAndPredict(table: Partial<TrainBody>): Promise<string> {
  const { version } = await new TrainApi(configuration).train({ name: "ts", trainBody: { ...table, ...fields } });
  const ref = `ts@${version}`;
  await new ReportsApi(configuration).getSummary({ ref });
  const predictBody = { rows: [{ x: 10 }], interval: 0.9 };
  const reply = await new PredictApi(configuration).predict({ ref, predictBody });
  return reply.predictions[0].toFixed(3);
}

async function main() {
  const rows = Array.from({ length: 30 }, (_, x) => ({ x, y: 1 + 2 * x }));
  const dataset = await new DatasetsApi(configuration).uploadDataset({ file: await openAsBlob(file) });
  console.log(await trainAndPredict({ rows }), await trainAndPredict({ dataset: dataset.id }));
}

main();
