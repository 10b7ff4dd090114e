// Numbers and times as people read them.

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const digits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const shares = new Intl.NumberFormat('en', { style: 'percent', maximumFractionDigits: 1 });

export const count = n => compact.format(n);
export const exact = n => n.toLocaleString('en');
export const share = ratio => shares.format(ratio);

export function rate(ratio) {
  if (ratio < 1e-12) return ratio ? 'under 1e-12' : '0%';
  return ratio < 1e-5 ? Number(ratio.toPrecision(2)).toExponential() : `${Number((100 * ratio).toPrecision(2))}%`;
}

export function bytes(n) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
  let unit = 0;
  for (; n >= 1024 && unit < units.length - 1; unit++) n /= 1024;
  return `${digits.format(n)} ${units[unit]}`;
}

export function duration(seconds) {
  for (const [unit, size] of [['days', 86400], ['h', 3600], ['min', 60]]) {
    if (seconds >= 2 * size) return `${Math.floor(seconds / size)} ${unit}`;
  }
  return `${Math.max(0, seconds)} s`;
}
