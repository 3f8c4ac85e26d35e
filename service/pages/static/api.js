// Calls to the public API, with the key if this tab has one.

const KEY = "oddsmith-key";
const ROOT = new URL("..", import.meta.url); // This script is in /static, under whatever path a proxy serves it.

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  forget: () => sessionStorage.removeItem(KEY),
};

/** The full address of one of the service's paths, such as "/proba". */
export const address = (path) => new URL(`.${path}`, ROOT).href;

/** A request that failed. Only the service's own refusals have a `code`: a proxy or a lost connection gives none. */
export class Failure extends Error {
  constructor({ detail, code, status }) {
    super(detail);
    Object.assign(this, { code, status });
  }
}

const unanswered = ({ status }) => ({ status, detail: `The server did not answer properly (${status}). Try again.` });

async function request(url, options, secret = key.get()) {
  const headers = new Headers(options.headers);
  if (secret) headers.set("Authorization", `Bearer ${secret}`);
  try {
    return await fetch(url, { ...options, headers });
  } catch {
    const orFile = options.body instanceof FormData ? ", or the file has changed and must be chosen again" : "";
    throw new Failure({ detail: `The server cannot be reached${orFile}.` });
  }
}

/** The response; a refusal is thrown in the service's own words. `body` is a form or a value for JSON. */
export async function send(method, path, body, headers = {}) {
  const content = body instanceof FormData ? body : JSON.stringify(body);
  const response = await request(address(path), { method, headers, body: content });
  if (response.ok) return response;
  const problem = await response.json().catch(() => null);
  throw new Failure(problem?.detail ? problem : unanswered(response));
}

export async function call(method, path, body, headers) {
  return (await send(method, path, body, headers)).json();
}

/** A form with a file as `data`. Fields that are not text go as JSON, and undefined ones stay out. */
export function upload(file, fields = {}) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value !== undefined) form.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  form.set("data", file);
  return form;
}

/** One of the service's pages, as a document in which nothing runs. A proxy's own error page is thrown. */
export async function fetchPage(url, secret) {
  const response = await request(url, { headers: { Accept: "text/html" } }, secret);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.querySelector("main[data-page]")) throw new Failure(unanswered(response));
  return page;
}

/** A part of one of the service's pages, or else the reason that the page gives for not having it. */
export async function fetchPart(url, selector) {
  const page = await fetchPage(url);
  const part = page.querySelector(selector);
  if (part) return part;
  throw new Failure({ detail: page.querySelector("#detail")?.textContent ?? "Reload the page, and try again." });
}
