import * as z from 'zod';
import type { Labels } from '../base/labels.js';
import { scheduleFields, time } from './fields.js';
import { readingSchema } from './health.js';
import { inventorySchema } from './inventory.js';
import { unprovenSchema } from './rollout.js';
import { deploymentRefSchema, type RunRecord, runSchema } from './run.js';

const labels = z.record(z.string(), z.string());

export const deploymentSchema = deploymentRefSchema.extend({
  region: z.string(),
  /** Rises each time the lock is taken, and is never reset. */
  fence: z.number(),
  /** The id of the run that holds the lock. */
  lockedBy: z.string().optional(),
  /** Use `lockHolder`. The key keeps its name because jobs of an earlier release may be reading the item. */
  intent: runSchema.optional(),
  /** Tells the holder's jobs to start no new step (cancelled), or to change nothing more (stopped). */
  halt: z.enum(['cancelled', 'stopped']).optional(),
  lastRunId: z.string().optional(),
  /** A copy of the last run that ended, which saves a listing a read. It counts only while it is `lastRunId`'s. */
  lastRun: runSchema.optional(),
  /** Those of the applied spec. Until there is one, those of the last spec that a run set out to apply. */
  labels: labels.optional(),
  /** The fleet that it is a member of, and the labels that the fleet gives it. */
  fleet: z.object({ name: z.string(), labels, unproven: unprovenSchema.optional() }).optional(),
  /** False before the first run has planned, and after a destroy or a release. The item stays, to keep its fence. */
  exists: z.boolean(),
  /** The spec of the last apply that succeeded or swapped colours, and the different one before it. Keys are S3's. */
  applied: z.object({ revision: z.number(), specKey: z.string() }).optional(),
  previousSpecKey: z.string().optional(),
  /** The spec of the last apply that began to change things, whether or not it succeeded. */
  attemptedSpecKey: z.string().optional(),
  /** A destroy has begun and has not succeeded, and no apply has begun since. */
  destroying: z.boolean().optional(),
  ...scheduleFields,
  /**
   * `occasion` names the schedule's delivery that last checked, so that a duplicate does not check again. `outdated`
   * means that a run has changed things since.
   */
  drift: z
    .object({
      checkedAt: time,
      drifted: z.boolean(),
      occasion: z.string().optional(),
      outdated: z.boolean().optional(),
    })
    .optional(),
  /** The last scheduled drift check that had to wait, and until when. */
  driftTurn: z.object({ occasion: z.string(), at: time }).optional(),
  /** The last reading of the cluster that serves. */
  health: readingSchema.optional(),
  inventory: inventorySchema.optional(),
});
export type DeploymentRecord = z.infer<typeof deploymentSchema>;

/** The first record of the run that holds the lock. One write stores both, so no crash separates them. */
export const lockHolder = (deployment?: Pick<DeploymentRecord, 'intent'>): RunRecord | undefined => deployment?.intent;

/** The deployment as locked by `run`, or as unlocked if there is none. */
export function withLockHolder(deployment: DeploymentRecord, run: RunRecord | undefined): DeploymentRecord {
  return { ...deployment, lockedBy: run?.runId, intent: run, halt: undefined };
}

/** What a selector looks at. A fleet's labels are for one member, so they win over those of the spec that all share. */
export function labelsOf({ labels, fleet }: Pick<DeploymentRecord, 'labels' | 'fleet'>): {
  labels: Labels;
  fleet?: string;
} {
  return { labels: { ...labels, ...fleet?.labels }, fleet: fleet?.name };
}
