import { openAsBlob } from "node:fs";

const [url, file] = process.argv.slice(2);

async function post(path, body) {
  const reply = await fetch(`${url}/models/plain-node${path}`, { method: "POST", body });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

async function predict(version) {
  const reply = await post(`@${version}/predict`, JSON.stringify({ rows: [{ x: 10 }] }));
  return reply.predictions[0].toFixed(3);
}

const rows = Array.from({ length: 30 }, (_, x) => ({ x, y: 1 + 2 * x }));
await post("/train", JSON.stringify({ rows, target: "y", algorithm: "linear" }));
const form = new FormData();
form.set("file", await openAsBlob(file));
await post("/train?target=y&algorithm=linear", form);
console.log(await predict(1), await predict(2));
