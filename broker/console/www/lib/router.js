// The URL's fragment holds the whole view: #/hubs/HUB/PAGE?PARAMETERS. Users' keys and groups are parameters.

/** @typedef {Record<string, string | undefined>} Params */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */
/** @typedef {{hub: string | undefined, page: string, params: Params}} Route */

/** @param {Query} query Members that are null or undefined are left out. */
export function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]]));
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : "";
}

/** @returns {Route} */
export function currentRoute() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const params = Object.fromEntries(new URLSearchParams(query.join("?")));
  const match = /^hubs\/([\w.-]+)\/?(.*)$/.exec(path);
  return match ? { hub: match[1], page: match[2], params } : { hub: undefined, page: path, params };
}

/** @param {string} hub @param {string} [page] @param {Query} [query] */
export function hubUrl(hub, page = "", query = {}) {
  return `#/hubs/${hub}${page && "/"}${page}${queryString(query)}`;
}

/** Shows `url`, afresh if it is the one on show. @param {string} url */
export function go(url) {
  if (new URL(url, location.href).href === location.href) window.dispatchEvent(new Event("hashchange"));
  else location.hash = url;
}

/** Builds the whole page again, for when what it was built from has changed. */
export function rebuild() {
  window.dispatchEvent(new Event("rebuild"));
}
