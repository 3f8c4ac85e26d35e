// A background fit, kept in view until it ends: through lost polls, and through a reload of the page.

import { address, call, Failure, send } from "./api.js";
import { attempt, find } from "./dom.js";

const JOB = "oddsmith-job";
const POLL_MILLISECONDS = 250;
const RETRY_MILLISECONDS = 1_000;

export const hasFitUnderWay = () => sessionStorage.getItem(JOB) !== null;

/** Send a training form, and follow its fit to the report. */
export async function startFit(body) {
  const askBeforeLeaving = (event) => event.preventDefault(); // Until the job has an id, a reload would lose it.
  addEventListener("beforeunload", askBeforeLeaving);
  showFit(body.get("name"), { stage: "uploading" });
  try {
    const { id } = await call("POST", "/train", body, { Prefer: "respond-async" });
    sessionStorage.setItem(JOB, JSON.stringify({ id, name: body.get("name") }));
  } finally {
    removeEventListener("beforeunload", askBeforeLeaving);
    find("#working").hidden = !hasFitUnderWay();
  }
  await followFit({ isAwaited: true });
}

/** Follow this tab's fit to its report, or throw what stopped it. A fit that ended unseen only gets a link. */
export async function followFit({ isAwaited = false } = {}) {
  const { id, name } = JSON.parse(sessionStorage.getItem(JOB));
  const working = find("#working");
  find("#cancel").onclick = () => attempt(working.closest("form"), () => send("DELETE", `/jobs/${id}`));
  showFit(name, { stage: "asking the server" });
  working.scrollIntoView({ block: "nearest" });
  const job = await outcome(id, (latest) => {
    isAwaited = true;
    showFit(name, latest);
  });
  sessionStorage.removeItem(JOB);
  working.hidden = true;
  if (job.state !== "succeeded") throw new Failure(job.error ?? { detail: "Cancelled. Nothing was stored." });
  const href = address(`/models/${job.model.name}@${job.model.version}/report`);
  if (isAwaited) {
    showFit(name, { stage: "drawing the report", progress: 1 });
    location.assign(href);
    await new Promise(() => {}); // The form stays locked until the report takes its place.
  }
  const textContent = `See the report of ${job.model.name}, version ${job.model.version}`;
  Object.assign(find("#finished a"), { href, textContent });
  find("#finished").hidden = false;
}

/** The job once it has ended. A poll that fails says nothing of the fit, which goes on, so it is tried again. */
async function outcome(id, show) {
  const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  for (;;) {
    try {
      const job = await call("GET", `/jobs/${id}`);
      if (job.state !== "queued" && job.state !== "running") return job;
      show(job);
      await pause(POLL_MILLISECONDS);
    } catch (error) {
      if (error.code && error.status === 404) return { state: "failed", error: { detail: error.message } };
      if (error.code && error.status < 500) throw error; // The job is remembered, for after signing in again.
      show({ id, stage: "no answer from the server; the fit may still be running, so this page keeps asking" });
      await pause(RETRY_MILLISECONDS);
    }
  }
}

function showFit(name, { id, stage, progress }) {
  const bar = find("#working progress");
  const text = `Training ${name}: ${stage}`;
  find("#working").hidden = false;
  find("#cancel").disabled = !id;
  if (progress === undefined) bar.removeAttribute("value");
  else bar.value = progress;
  if (find("#stage").textContent !== text) find("#stage").textContent = text; // A screen reader speaks each change.
}
