// The access key of whoever signed in. It is kept for this tab only.

/** @typedef {{name: string, authorization: string}} Credentials */

const STORED = "braid.credentials";

/** @returns {Credentials | null} */
export const credentials = () => JSON.parse(sessionStorage.getItem(STORED) ?? "null");

/** @param {Credentials | null} given */
export function setCredentials(given) {
  if (given) sessionStorage.setItem(STORED, JSON.stringify(given));
  else sessionStorage.removeItem(STORED);
}

/** @param {string} name @param {string} secret @returns {Credentials} */
export function keyCredentials(name, secret) {
  const bytes = new TextEncoder().encode(`${name}:${secret}`);
  return { name, authorization: `Basic ${btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""))}` };
}

/** The endpoint is ignored, since the console talks only to the broker that served it. @param {string} text */
export function connectionStringCredentials(text) {
  const parts = new Map(
    text.split(";").map((part) => {
      const [name, ...value] = part.split("=");
      return [name.trim().toLowerCase(), value.join("=").trim()];
    }),
  );
  const token = /^\s*SharedAccessSignature \w+=/.test(text) ? text.trim() : parts.get("sharedaccesssignature");
  if (token) {
    if (/[^ -~]/.test(token)) throw new Error("The SharedAccessSignature holds characters that no token has.");
    return { name: new URLSearchParams(token.split(" ").at(-1)).get("skn") ?? "token", authorization: token };
  }
  const [name, secret] = [parts.get("sharedaccesskeyname"), parts.get("sharedaccesskey")];
  if (name && secret) return keyCredentials(name, secret);
  throw new Error("A connection string needs SharedAccessKeyName and SharedAccessKey, or a SharedAccessSignature.");
}
