const token = new URLSearchParams(location.search).get("token");

export const getElement = (id) => document.getElementById(id);

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Every request needs the token of the page's own URL. */
export function addToken(path) {
  return `${path}${path.includes("?") ? "&" : "?"}token=${encodeURIComponent(token)}`;
}

/** GET, or POST if there is a body. Rejects with the server's error message. */
export async function fetchJson(path, body) {
  const headers = { "Content-Type": "application/json" };
  const request = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(addToken(path), request);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
