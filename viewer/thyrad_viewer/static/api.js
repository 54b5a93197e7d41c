// thyrad's HTTP API, from its own pages (by cookie) or from a viewer on another origin (by token).

const TIMEOUT_MS = 30_000;

export class ApiError extends Error {
  /** `status` is 0 when no answer came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export class Api {
  token = null;
  onLoggedOut = () => {};

  url(path) {
    return new URL(`../api${path}`, import.meta.url).href;
  }

  get(path) {
    return this.send("GET", path);
  }

  async send(method, path, body) {
    const headers = {};
    if (body) headers["Content-Type"] = "application/json";
    if (this.token) headers.Authorization = `Bearer ${this.token}`;
    const request = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) };
    let response, answer;
    try {
      response = await fetch(this.url(path), request);
      const isJson = response.headers.get("Content-Type") === "application/json" && response.status !== 204;
      answer = await (isJson ? response.json() : response.text());
    } catch {
      throw new ApiError(0, "thyrad cannot be reached.");
    }
    if (response.ok) return answer;
    if (response.status === 401) this.onLoggedOut();
    throw new ApiError(response.status, answer.detail ?? `thyrad answered with error ${response.status}.`);
  }
}

/** A template tag for paths, which escapes whatever is put into one. */
export function path(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}
