// Calls to the public API, with the key if this tab has one.

const KEY = "oddsmith-key";

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  forget: () => sessionStorage.removeItem(KEY),
};

async function request(path, options) {
  const headers = new Headers(options.headers);
  if (key.get()) headers.set("Authorization", `Bearer ${key.get()}`);
  try {
    return await fetch(path, { ...options, headers });
  } catch {
    throw new Error("The server cannot be reached, or the file changed after it was chosen. Try again.");
  }
}

/** The response; an error is thrown in the service's own words. `body` is a form or a value for JSON. */
export async function send(method, path, body, headers = {}) {
  const response = await request(path, { method, headers, body: body instanceof FormData ? body : JSON.stringify(body) });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server answered ${response.status}.`);
}

export async function call(method, path, body, headers) {
  return (await send(method, path, body, headers)).json();
}

/** A form with a file as `data`. Fields that are not text go as JSON. */
export function upload(file, fields = {}) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    form.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  form.set("data", file);
  return form;
}

/** One of the server's pages, as a document in which nothing runs. */
export async function fetchPage(url) {
  const response = await request(url, { headers: { Accept: "text/html" } });
  return new DOMParser().parseFromString(await response.text(), "text/html");
}
