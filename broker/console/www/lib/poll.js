// Repeating work, which rests while nobody can see the tab.

const POLL_MS = 2000;

let hurry = new AbortController();

/** Has every poll run now, or once more if it is running, since its answer may be from before a change. */
export function pollNow() {
  hurry.abort();
  hurry = new AbortController();
}

/** Waits for the next poll, and then until the tab is visible. @param {AbortSignal} hurried Ends the first wait. */
async function rest(hurried) {
  if (!hurried.aborted) {
    await new Promise((resolve) => {
      const wake = () => resolve(hurried.removeEventListener("abort", wake));
      hurried.addEventListener("abort", wake);
      setTimeout(wake, POLL_MS);
    });
  }
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/**
 * Runs `work` now and after each rest, never two at once, until it returns false or `signal` is aborted.
 * @param {AbortSignal} signal @param {() => Promise<boolean | void>} work
 */
export async function poll(signal, work) {
  while (!signal.aborted) {
    const hurried = hurry.signal;
    if ((await work()) === false) return;
    await rest(hurried);
  }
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
