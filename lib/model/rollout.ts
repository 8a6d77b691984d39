import * as z from 'zod';
import { hashJson } from '../base/json.js';
import { outline, scheduleFields, time } from './fields.js';
import { workFields } from './run.js';

/** Stands in for a target in the keys of what belongs to a whole fleet. No target's name can begin as it does. */
export const FLEETS = '_fleets';

export interface RolloutRef {
  name: string;
  rolloutId: string;
}

export interface FleetPlanRef {
  name: string;
  planId: string;
}

export const ROLLOUT_OPERATIONS = ['apply', 'roll-nodes'] as const;
export type RolloutOperation = (typeof ROLLOUT_OPERATIONS)[number];

const byWhom = z.object({ by: z.string(), at: time });

/** What holds a rollout where it is.  */
export const waitSchema = z.object({
  what: z.enum([
    'approval',
    'resume',
    'promotion',
    'lock',
    'window',
    'freeze',
    'members',
    'evidence',
    'bake',
    'rollback',
  ]),
  /** A sentence that says so. */
  message: z.string(),
  /** The next opening, or the end of the bake. */
  until: time.optional(),
  /** What an approval must name: the plan, and the wave if it is the wave that asks. */
  planHash: z.string().optional(),
  wave: z.string().optional(),
  /** The first of the members that it is about. */
  members: z.array(z.object({ name: z.string(), target: z.string(), planId: z.string().optional() })).optional(),
});
export type Wait = z.infer<typeof waitSchema>;

export const needsPerson = (wait: Wait | undefined): boolean =>
  ['approval', 'resume', 'promotion'].includes(wait?.what ?? '');

const waveRecordSchema = z.object({
  name: z.string(),
  /** Those that all its members have. */
  labels: z.record(z.string(), z.string()).optional(),
  startedAt: time.optional(),
  approval: byWhom.optional(),
  /** Known once its last member has changed. */
  bake: z.object({ from: time, until: time }).optional(),
  endedAt: time.optional(),
  /** Set with `endedAt`. Only a wave that has passed lets the next one start. */
  passed: z.boolean().optional(),
  failures: z.number().optional(),
});
export type WaveRecord = z.infer<typeof waveRecordSchema>;

export const rolloutSchema = z.object({
  name: z.string(),
  rolloutId: z.string(),
  operation: z.enum(ROLLOUT_OPERATIONS),
  planId: z.string(),
  planHash: z.string(),
  ...workFields,
  /** The members that a stopped rollout's runs were still changing when this one started. */
  leftChanging: z.array(z.string()).optional(),
  /** Rises with each retry. */
  attempt: z.number(),
  /** Names its execution. The tasks of an earlier one are refused. */
  execution: z.number(),
  /** How many executions in a row have broken off before getting any further. */
  breakdowns: z.number().optional(),
  /** It was approved, if that was due, and its members and rules have become the fleet's. */
  begun: z.boolean().optional(),
  approval: byWhom.optional(),
  /** Overrides windows and freezes, for that attempt alone. */
  emergency: byWhom.extend({ reason: z.string(), attempt: z.number() }).optional(),
  pausedBy: z.string().optional(),
  cancelledBy: z.string().optional(),
  /** No member starts from then on. */
  halt: z.object({ wave: z.string(), at: time, message: z.string() }).optional(),
  waitingFor: waitSchema.optional(),
  /** Why it did not succeed. */
  cause: z.object({ message: z.string(), wave: z.string().optional(), member: z.string().optional() }).optional(),
  /** Counts people's commands, so that a task which missed one looks again before it sleeps. */
  commands: z.number(),
  /** Wakes the execution, which had seen that many commands when it went to sleep. */
  asleep: z.object({ taskToken: z.string(), commands: z.number() }).optional(),
  waves: z.array(waveRecordSchema),
});
export type RolloutRecord = z.infer<typeof rolloutSchema>;

export const fleetRecordSchema = z.object({
  name: z.string(),
  /** Counts its rollouts. */
  fence: z.number(),
  /** The latest rollout, which holds the fleet's lock until it has ended. Earlier ones have items of their own. */
  rollout: rolloutSchema,
  /** The last rollout of an apply that began. Its members and rules are the fleet's. */
  applied: z.string().optional(),
  ...scheduleFields,
});
export type FleetRecord = z.infer<typeof fleetRecordSchema>;

/** Marks a deployment that a rollout has changed, until its wave has passed. It lapses when another spec is applied. */
export const unprovenSchema = z.object({
  specKey: z.string(),
  /** The revision that it had before. */
  before: z.number().optional(),
  /** It was being created, so it needs only health. */
  created: z.boolean().optional(),
});
export type Unproven = z.infer<typeof unprovenSchema>;

const memberRunSchema = z.object({ runId: z.string(), startedAt: time, endedAt: time.optional() });

/** Where one member of one rollout stands. It has no record before its wave starts. */
export const memberRecordSchema = z.object({
  name: z.string(),
  /** The rollout's attempt that last dealt with it. */
  attempt: z.number(),
  phase: z.enum([
    'queued',
    'planning',
    'approval',
    'starting',
    'running',
    'watching',
    'passed',
    'failed',
    'rolled-back',
    'skipped',
  ]),
  /** From "queued" to "running", the work is its rollback. */
  goingBack: z.boolean().optional(),
  /** Counts the plans that it was given after the rollout's own. It names the next plan and run. */
  plans: z.number(),
  /** The plan to run. Without one, it is planned again at its turn. */
  planHash: z.string().optional(),
  planExpiresAt: time.optional(),
  /** The plan that was approved no longer holds, so a person must see the next one. */
  stale: z.boolean().optional(),
  approval: byWhom.optional(),
  /** The spec that it is to have, and what it must then show. A new plan can change both. */
  specKey: z.string().optional(),
  evidence: z.enum(['none', 'health', 'metrics']),
  /** The revision that a rollback goes to. */
  before: z.number().optional(),
  /** When a start of its run was found to have broken off. The function that tried may only have stalled. */
  startLostAt: time.optional(),
  /** It has some or all of the change. */
  changed: z.boolean().optional(),
  change: memberRunSchema.optional(),
  rollback: memberRunSchema.optional(),
  failure: z.object({ at: time, message: z.string() }).optional(),
  rollbackFailure: z.string().optional(),
  skippedBy: z.string().optional(),
  /** The evidence about its new revision. */
  watch: z
    .object({
      from: time,
      /** A reading of health counts from this time on. `healthyAt` is that of the last good one. */
      healthFrom: time,
      healthyAt: time.optional(),
      healthRunId: z.string().optional(),
      /** How many readings in a row have been lost or doubtful. */
      doubtfulReadings: z.number().optional(),
      /** The analysis, with its references resolved. */
      checks: z.array(outline<object>()),
      tallies: z.array(outline<object>()),
      /** Its first evidence was good, so it has given up its place among those that change at once. */
      settled: z.boolean().optional(),
    })
    .optional(),
  /** `[time, value]` by check, thinned out to a few dozen points. */
  samples: z.record(z.string(), z.array(z.tuple([z.number(), z.number()]))).optional(),
});
export type MemberRecord = z.infer<typeof memberRecordSchema>;

/**
 * Names the member's present plan, and is the idempotency key of that plan's run. The name of a plan's execution holds
 * only the beginning of the member's, so this must differ between members.
 */
export const workId = ({ rolloutId }: RolloutRef, { name, plans }: MemberRecord): string =>
  `${rolloutId}-${plans}-${hashJson(name).slice(0, 8)}`;

/** Who starts the members' runs. */
export const callerOf = ({ name }: Pick<RolloutRef, 'name'>): string => `fleet/${name}`;
