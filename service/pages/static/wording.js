// Numbers as the pages write them. What is undefined is a dash.

const DASH = "–";
const isUndefined = (value) => value === null || value === undefined;

export const whole = (count) => Math.round(count).toLocaleString("en");
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const fixed = (value, places = 3) => (isUndefined(value) ? DASH : value.toFixed(places));
export const percent = (share) => (isUndefined(share) ? DASH : `${(100 * share).toFixed(1)}%`);
export const pValue = (p) => (!isUndefined(p) && p < 0.001 ? "< 0.001" : fixed(p));

export function signed(value, places = 2) {
  return isUndefined(value) ? DASH : `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(places)}`;
}

/** A probability that never rounds to 0% or 100%, and keeps two digits of a rare event's. */
export function chance(share) {
  if (share > 0 && share < 1e-6) return "< 0.0001%";
  if (share > 0 && share < 0.01) return `${(100 * share).toPrecision(2)}%`;
  return share > 0.999 && share < 1 ? "> 99.9%" : percent(share);
}

/** Every digit, and no exponent: a rounded threshold would flag other rows. */
export const exact = (value) => value.toLocaleString("en", { maximumSignificantDigits: 21, useGrouping: false });
