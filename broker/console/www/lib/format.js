// Numbers, sizes and times as people read and write them. Units are those of the command line.

/** @typedef {[name: string, factor: number][]} Units Largest first. */

/** @type {Units} */
const SIZES = [
  ["TB", 1e12],
  ["GB", 1e9],
  ["MB", 1e6],
  ["KB", 1e3],
  ["B", 1],
];
/** @type {Units} */
const EXACT_SIZES = [["TiB", 2 ** 40], ["GiB", 2 ** 30], ["MiB", 2 ** 20], ["KiB", 2 ** 10], ...SIZES];
/** @type {Units} */
const DURATIONS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
  ["s", 1000],
  ["ms", 1],
];

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const UNKNOWN = "–";

/** @param {number | null | undefined} number */
export const count = (number) => (number == null ? UNKNOWN : WHOLE.format(number));

/** @param {number | null | undefined} number */
export const short = (number) => (number == null ? UNKNOWN : SHORT.format(Math.round(number * 100) / 100));

/** @param {number | null | undefined} number */
export const rate = (number) => (number == null ? UNKNOWN : `${short(number)}/s`);

/** @param {number} number @param {string} noun */
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${(share * 100).toFixed(1)}%`);

/** @param {number | null | undefined} bytes */
export function size(bytes) {
  if (bytes == null) return UNKNOWN;
  const [name, factor] = SIZES.find((unit) => bytes >= unit[1] * 0.9995) ?? ["B", 1];
  return `${factor === 1 ? Math.round(bytes) : Number((bytes / factor).toPrecision(3))} ${name}`;
}

/** @param {number | null | undefined} bytes */
export const byteRate = (bytes) => (bytes == null ? UNKNOWN : `${size(bytes)}/s`);

/** @param {number} amount @param {Units} units */
function exactly(amount, units) {
  const [name, factor] = units.filter((unit) => amount % unit[1] === 0).sort((a, b) => b[1] - a[1])[0];
  return `${amount / factor}${name}`;
}

/** @param {string} text @param {Units} units @param {string} wanted */
function parseQuantity(text, units, wanted) {
  const [, digits, name] = /^(\d+(?:\.\d+)?) *([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  const amount = Math.round(Number(digits) * (units.find((unit) => unit[0].toLowerCase() === name)?.[1] ?? NaN));
  if (!Number.isSafeInteger(amount)) throw new Error(`'${text}' is not ${wanted}.`);
  return amount;
}

/** @param {number} bytes */
export const exactSize = (bytes) => exactly(bytes, EXACT_SIZES);

/** @param {number} milliseconds */
export const duration = (milliseconds) => exactly(milliseconds, DURATIONS);

/** @param {string} text */
export const parseSize = (text) => parseQuantity(text, EXACT_SIZES, "a size such as 512KB, 64MiB or 10GB");

/** @param {string} text */
export const parseDuration = (text) => parseQuantity(text, DURATIONS, "a duration such as 90s, 12h or 7d");

/** @param {string} text */
export function parseCount(text) {
  if (!/^\d{1,15}$/.test(text.trim())) throw new Error(`'${text}' is not a whole number of at most 15 digits.`);
  return Number(text);
}

/** An RFC 3339 time, as a `datetime-local` field holds it, in the browser's zone. @param {string | undefined} time */
export function toLocalTime(time) {
  const date = new Date(time ?? NaN);
  if (Number.isNaN(date.getTime())) return "";
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, -1);
}

/** @param {string} local */
export const fromLocalTime = (local) => (local ? new Date(local).toISOString() : undefined);

/** One word of a POSIX shell. @param {string} text */
export const shellWord = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`);
