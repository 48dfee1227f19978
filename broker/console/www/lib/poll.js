// Repeating work, which rests while nobody can see the tab.

export const POLL_MS = 2000;

/** Waits for `milliseconds`, and then until the tab is visible. @param {number} milliseconds */
export async function rest(milliseconds) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/**
 * Runs `work` now and after each rest, never two at once, until it returns false or `signal` is aborted.
 * @param {AbortSignal} signal @param {() => Promise<boolean | void>} work
 */
export async function poll(signal, work) {
  while (!signal.aborted && (await work()) !== false) await rest(POLL_MS);
}

/** Gives a function that aborts the signal that it last gave, and gives a new one. @param {AbortSignal} [parent] */
export function renewableSignal(parent) {
  let current = new AbortController();
  parent?.addEventListener("abort", () => current.abort());
  return () => {
    current.abort();
    current = new AbortController();
    if (parent?.aborted) current.abort();
    return current.signal;
  };
}
