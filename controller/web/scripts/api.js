// Calls the controller.

const KEY = 'snodo.key';

export class ApiError extends Error {
  /** @param {{code: string, message: string}} status As gRPC's, such as `NOT_FOUND`. */
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @param {string} code
 */
export const hasCode = (error, code) => error instanceof ApiError && error.code === code;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

const unavailable = () =>
  new ApiError({ code: 'UNAVAILABLE', message: 'the controller does not answer' });

/** The page's half of the session. The other half is a cookie. */
export const sessionKey = {
  get: () => localStorage.getItem(KEY),
  /** @param {string} key */
  set: (key) => localStorage.setItem(KEY, key),
  clear: () => localStorage.removeItem(KEY),
  /** @param {() => void} listener Called when another tab signs in or out. */
  watch: (listener) => addEventListener('storage', (event) => event.key === KEY && listener()),
};

/**
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} [signal]
 */
export async function post(path, body, signal) {
  const response = await fetch(path, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json', 'X-Snodo-Key': sessionKey.get() ?? '' },
    body: JSON.stringify(body),
    signal,
  }).catch(() => {
    signal?.throwIfAborted();
    throw unavailable();
  });
  if (response.ok) return response;
  if (response.status === 413)
    throw new ApiError({ code: 'OUT_OF_RANGE', message: 'that is over the limit of 64 KiB' });
  // A proxy's error is not in our format.
  const reply = await response.json().catch(() => null);
  throw reply?.error?.code ? new ApiError(reply.error) : unavailable();
}

/**
 * @template {keyof Calls} M
 * @param {M} method
 * @param {Calls[M][0]} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Calls[M][1]>}
 */
export async function call(method, request, signal) {
  return (await post(`api/${method}`, request, signal)).json();
}

/**
 * Resolves when the stream has ended well.
 * @template {keyof Streams} M
 * @param {M} method
 * @param {Streams[M][0]} request
 * @param {AbortSignal} signal
 * @param {(message: Streams[M][1]) => void} take
 */
export async function stream(method, request, signal, take) {
  const { body } = await post(`api/${method}`, request, signal);
  if (!body) throw unavailable();
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ''; ;) {
    const { value, done } = await reader.read();
    if (done) return;
    const lines = (rest + value).split('\n');
    rest = lines.pop() ?? '';
    for (const line of lines.filter(Boolean)) {
      const { result, error } = JSON.parse(line);
      if (error) throw new ApiError(error);
      take(result);
    }
  }
}
