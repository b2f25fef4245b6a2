// A line that says what is going on. It is chosen anew from each poll, so it can't go stale.
const COMPLAINT = 6000;

export function story(element, texts) {
  const line = (text) => element.appendChild(Object.assign(document.createElement('p'), { textContent: text }));
  const lines = Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, line(text)]));
  const complaint = line('');
  complaint.className = 'error';
  let complainUntil = 0;

  function tell(name) {
    const told = Date.now() < complainUntil ? complaint : lines[name];
    for (const each of element.children) {
      each.classList.toggle('told', each === told);
    }
  }

  function complain(error) {
    complaint.textContent = error.message;
    complainUntil = Date.now() + COMPLAINT;
    tell();
  }

  return { tell, complain };
}
