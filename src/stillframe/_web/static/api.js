// Calls to the server. The token travels in a header and never in a cookie, so no other site can
// make a browser send it.

const TOKEN = "stillframe-token";

/** The timeline that every call is about, and what to do when the token stops working. */
export const session = { timeline: null, onRefused: null };

export const storedToken = () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

export function keepToken(token, { acrossTabs }) {
  forgetToken();
  (acrossTabs ? localStorage : sessionStorage).setItem(TOKEN, token);
}

export function forgetToken() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN);
}

/** A query string that repeats lists and leaves out what is null. */
export function queryOf(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    [value ?? []].flat().map((each) => [name, each]),
  );
  return new URLSearchParams(pairs).toString();
}

export const get = async (path, query) => (await request("GET", path, query)).json();
export const post = async (path, body) => (await request("POST", path, {}, body)).json();

export async function request(method, path, query, body) {
  const headers = {
    Authorization: `Bearer ${encodeURIComponent(storedToken())}`,
    "Content-Type": "application/json",
  };
  const address = `api/v1/${path}?${queryOf({ timeline: session.timeline, ...query })}`;
  const response = await fetch(address, {
    method,
    headers,
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;

  // A proxy's error page is not JSON.
  const { error } = await response
    .json()
    .catch(() => ({ error: { message: `The server answered ${response.status}.` } }));
  if (response.status === 401) session.onRefused?.(error);
  throw Object.assign(new Error(error.message), error);
}
