// Lays out JSON from its text. JSON.parse would round 64-bit numbers, drop repeated names and reorder numeric ones.

/** @typedef {{kind: "name" | "string" | "number" | "word" | "plain", text: string}} Token */

// Deeper levels are indented no further, so that the output stays in proportion to the input.
const INDENTS_MAX = 32;
const SPACE = /[ \t\n\r]*/y;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const WORD = /true|false|null/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;

class Scanner {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
    this.at = 0;
  }

  /** @param {RegExp} pattern */
  match(pattern) {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text)?.[0] ?? "";
    this.at += found.length;
    return found;
  }

  /** Takes `character` if it is next after any space. @param {string} character */
  take(character) {
    this.match(SPACE);
    const found = this.text[this.at] === character;
    if (found) this.at += 1;
    return found;
  }

  /** The rest of a string whose first quote has been taken, with both quotes. Empty if it is malformed. */
  string() {
    const start = this.at - 1;
    while (this.text[this.at] >= " ") {
      if (this.text[this.at] === '"') return this.text.slice(start, ++this.at);
      if (this.text[this.at] !== "\\") this.at += 1;
      else if (!this.match(ESCAPE)) break;
    }
    return "";
  }

  /** @returns {Token} Its text is empty if there is none. */
  scalar() {
    if (this.take('"')) return { kind: "string", text: this.string() };
    const number = this.match(NUMBER);
    return number ? { kind: "number", text: number } : { kind: "word", text: this.match(WORD) };
  }
}

/**
 * The pieces of `text` with an indent of two spaces, or null if it is not JSON. Only the space between them changes.
 * @param {string} text
 */
export function formatJson(text) {
  const scanner = new Scanner(text);
  /** @type {Token[]} */
  const tokens = [];
  /** @type {string[]} */
  const closers = [];
  /** @param {string} piece */
  const plain = (piece) => tokens.push({ kind: "plain", text: piece });
  const newLine = () => `\n${"  ".repeat(Math.min(closers.length, INDENTS_MAX))}`;

  for (;;) {
    if (closers.at(-1) === "}") {
      const name = scanner.take('"') && scanner.string();
      if (!name || !scanner.take(":")) return null;
      tokens.push({ kind: "name", text: name });
      plain(": ");
    }
    const brackets = ["{}", "[]"].find((pair) => scanner.take(pair[0]));
    if (!brackets) {
      const scalar = scanner.scalar();
      if (!scalar.text) return null;
      tokens.push(scalar);
    } else if (scanner.take(brackets[1])) {
      plain(brackets);
    } else {
      closers.push(brackets[1]);
      plain(brackets[0] + newLine());
      continue;
    }
    while (closers.length > 0 && !scanner.take(",")) {
      const closer = closers.pop() ?? "";
      if (!scanner.take(closer)) return null;
      plain(newLine() + closer);
    }
    if (closers.length === 0) break;
    plain(`,${newLine()}`);
  }
  scanner.match(SPACE);
  return scanner.at === text.length ? tokens : null;
}
