// The pieces that the page is made of. Text only ever becomes a text node.

export const byId = id => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

export const badge = (tone, text) => element('span', `badge ${tone}`, text);
export const small = text => element('small', '', text);

// bar is full at a ratio of 1. The text beside it says the same.
export function bar(tone, ratio) {
  const level = element('div', 'level');
  level.style.width = `${100 * Math.min(1, ratio || 0)}%`;
  const node = element('div', `bar ${tone}`, level);
  node.ariaHidden = 'true';
  return node;
}

// gauge is a bar with a mark where the ratio is 1, and room to pass it.
export function gauge(tone, ratio) {
  const markAt = 0.75, mark = element('div', 'mark'), node = bar(tone, markAt * ratio);
  mark.style.left = `${100 * markAt}%`;
  node.append(mark);
  return node;
}

// fill gives a node these children. It leaves alone those that are unchanged,
// and with them the focus and the selection.
export function fill(parent, children) {
  children.forEach((child, i) => {
    const old = parent.children[i];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}
