// The README's flow from Node's fetch at its defaults:  node flow.mjs URL CSV

import { readFileSync } from "node:fs";

const [url, table] = process.argv.slice(2);
const post = async (path, body) => console.log(await (await fetch(url + path, { method: "POST", body })).text());

const form = new FormData();
form.set("data", new Blob([readFileSync(table)]), "loans.csv");
form.set("name", "node");
form.set("target", "default");
await post("/train", form);
await post("/proba", JSON.stringify({ model: "node", data: [{ balance: 1900, income: 30000, student: "No" }] }));
await post("/metrics", JSON.stringify({ model: "node", threshold: { min_recall: 0.9 } }));
