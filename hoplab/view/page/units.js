// Numbers as readers see them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const whole = (value) => WHOLE.format(value);
export const short = (value) => (value >= 1000 ? WHOLE : SHORT).format(value);
export const countOf = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;

export function bitRate(bits) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, bits * 1.0005)) / 3));
  return `${short(bits / 1000 ** power)} ${["", "k", "M", "G"][power]}bit/s`;
}

export const duration = (us) => (us >= 1000 ? `${short(us / 1000)} ms` : `${short(us)} µs`);
export const perSecond = (count) => `${count < 1 ? count.toFixed(1) : whole(count)}/s`;
