// Counts alone do not bound a payload: each attempt may carry dozens of host names and a scheduler's messages.
import { deflateSync, inflateSync, strFromU8, strToU8 } from 'fflate';
import { maxPayloadBytes } from './commands.js';

/** A value, or its JSON deflated. For what cannot be sent in parts. */
export type Compact<T extends object> = T | Uint8Array;

export function compact<T extends object>(value: T): Compact<T> {
  const json = strToU8(JSON.stringify(value));
  return json.length > maxPayloadBytes ? deflateSync(json) : value;
}

export function expand<T extends object>(value: Compact<T>): T {
  // `instanceof` would miss an array from outside the workflow's sandbox.
  return ArrayBuffer.isView(value) ? (JSON.parse(strFromU8(inflateSync(value as Uint8Array))) as T) : value;
}
