// Keys and bodies are bytes. The API gives them as text when they are UTF-8, and in base64 when they are not.

const HEX_COLUMNS = 16;

/** @param {string} base64 */
export const fromBase64 = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

/** @param {number} number @param {number} digits */
const hex = (number, digits) => number.toString(16).padStart(digits, "0");

/** @param {number} byte */
const isPrintable = (byte) => byte >= 0x20 && byte < 0x7f;

/** Printable ASCII as it is, and other bytes as \xNN. @param {Uint8Array} bytes */
export function escapeBytes(bytes) {
  const shown = (/** @type {number} */ byte) =>
    isPrintable(byte) && byte !== 0x5c ? String.fromCharCode(byte) : `\\x${hex(byte, 2)}`;
  return Array.from(bytes, shown).join("");
}

/** Shows the characters that are invisible, or that would reorder the text around them. @param {string} text */
export function escapeControls(text) {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const named = { "\n": "\\n", "\r": "\\r", "\t": "\\t" }[character];
    return named ?? `\\u${hex(character.charCodeAt(0), 4)}`;
  });
}

/** @param {Uint8Array} bytes */
export function hexDump(bytes) {
  const lines = [];
  for (let offset = 0; offset < bytes.length; offset += HEX_COLUMNS) {
    const row = [...bytes.subarray(offset, offset + HEX_COLUMNS)];
    const digits = row.map((byte) => hex(byte, 2)).join(" ");
    const text = row.map((byte) => (isPrintable(byte) ? String.fromCharCode(byte) : ".")).join("");
    lines.push(`${hex(offset, 8)}  ${digits.padEnd(HEX_COLUMNS * 3 - 1)}  ${text}`);
  }
  return lines.join("\n");
}
