export const $ = (selector) => document.querySelector(selector);

export const number = (value) => Math.round(value).toLocaleString('en-US');

/** Leaves unchanged text alone, so that screen readers don't announce it again. */
export function show(element, text, tone = '') {
  if (element.textContent !== text) {
    element.textContent = text;
  }
  element.classList.remove('stored', 'error', 'rejected');
  if (tone) {
    element.classList.add(tone);
  }
}

/** Returns the cause that a failed response names. */
export async function problemOf(response) {
  if (response.headers.get('Content-Type')?.startsWith('text/plain')) {
    return (await response.text()).trim();
  }
  const problem = await response.json().catch(() => ({}));
  return problem.detail ?? `The server answered ${response.status}.`;
}

/** Calls the sample, and returns the JSON of its answer, if any. Throws what a refusal says. */
export async function call(method, path) {
  const response = await fetch(path, { method, signal: AbortSignal.timeout(20_000) });
  if (!response.ok) {
    throw new Error(await problemOf(response));
  }
  return response.status === 204 ? null : response.json();
}

export const pause = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

/** Runs a step for good, twice a second, and never two at a time. */
export async function repeat(step) {
  for (;;) {
    await step();
    await pause(500);
  }
}
