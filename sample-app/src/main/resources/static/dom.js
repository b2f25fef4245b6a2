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
