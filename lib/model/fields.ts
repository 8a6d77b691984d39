import * as z from 'zod';
import { isObject } from '../base/json.js';

export const time = z.iso.datetime();
export const strings = z.array(z.string());
export const jsonObject = z.record(z.string(), z.unknown());

/** Checks only that the value is an object. It is for what was checked in full before it was stored, such as a spec. */
export const outline = <Value>() => z.custom<Value>(isObject, 'Invalid input: expected object');

/** What a deployment and a fleet record of their schedules. */
export const scheduleFields = {
  /** Expressions of the EventBridge schedules that exist, by name. */
  schedules: z.record(z.string(), z.string()).optional(),
  /** A write to a schedule has no recorded answer. It cannot land after this time. */
  schedulerUnansweredUntil: z.number().optional(),
};
