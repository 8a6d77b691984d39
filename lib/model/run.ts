import * as z from 'zod';
import { MINUTE } from '../base/time.js';
import { strings, time } from './fields.js';
import { readingsSchema } from './health.js';
import { OPERATIONS } from './operations.js';
import { LAYERS, STAGE_NAMES } from './stages.js';
import { stepResultSchema } from './step.js';

export const deploymentRefSchema = z.object({ target: z.string(), name: z.string() });
const runRefSchema = deploymentRefSchema.extend({ runId: z.string() });
export const jobRefSchema = runRefSchema.extend({ jobId: z.string() });

export const isSameDeployment = (one: DeploymentRef, other: DeploymentRef): boolean =>
  one.target === other.target && one.name === other.name;

/** The result of comparing a run's first reading of health with its last. */
export const runHealthSchema = z.object({
  /** The names of the checks that it left worse. */
  worse: strings,
  warnings: strings,
  /** Set when a rollback would undo the run. */
  rollback: z.object({ allowDowngrade: z.boolean() }).optional(),
});

/** What is recorded of a run and of a rollout alike. */
export const workFields = {
  status: z.enum(['running', 'waiting', 'succeeded', 'failed', 'rolled-back', 'cancelled']),
  startedAt: time,
  endedAt: time.optional(),
  startedBy: z.string(),
  /** Why it was started, in the caller's words. */
  message: z.string().optional(),
  /** The Git commit that its spec came from, as the caller gave it. It ends in "-dirty" if the files were edited since. */
  commit: z.string().optional(),
};

export const runSchema = runRefSchema.extend({
  operation: z.enum([...OPERATIONS, 'release']),
  only: z.enum(LAYERS).optional(),
  allowDowngrade: z.boolean().optional(),
  /** The revision that a rollback was told to go to. */
  to: z.number().optional(),
  /** The id of the run that this one repeats. */
  retry: z.string().optional(),
  /** The id of the catalog that fixes what each "latest" means. */
  catalog: z.string().optional(),
  /** Empty for a release, which has no spec and no plan. */
  specKey: z.string(),
  /** Tells a retry from another request that reuses its idempotency key. */
  requestHash: z.string(),
  ...workFields,
  fence: z.number(),
  idempotencyKey: z.string().optional(),
  /** Until the run has planned, this is the hash that the caller saw. Afterwards it is the stored plan's. */
  planHash: z.string().optional(),
  /** The stored plan that it was started from. */
  planId: z.string().optional(),
  /** Its plan is in S3. */
  planned: z.boolean().optional(),
  /** While the status is "waiting": `approve` answers an approval, `promote` a paused or gated shift. */
  waitingFor: z.object({ what: z.enum(['approval', 'promotion']), expiresAt: time.optional() }).optional(),
  taskToken: z.string().optional(),
  approval: z.object({ decision: z.enum(['approved', 'rejected']), by: z.string(), at: time }).optional(),
  cancelledBy: z.string().optional(),
  /** Why it did not succeed. */
  cause: z
    .object({
      step: z.string().optional(),
      message: z.string(),
      logUrl: z.string().optional(),
      /** Its plan was stale or was refused, so nothing was changed. */
      refused: z.boolean().optional(),
    })
    .optional(),
  health: runHealthSchema.optional(),
});

export const stepProgressSchema = z.object({
  status: z.enum(['running', 'succeeded', 'failed', 'skipped']),
  startedAt: time.optional(),
  endedAt: time.optional(),
  error: z.string().optional(),
  /** A failed traffic step that put the old weights back. */
  rolledBack: z.boolean().optional(),
  result: stepResultSchema.optional(),
});

/** All that a job writes, besides logs. */
export const progressSchema = z.object({
  steps: z.record(z.string(), stepProgressSchema),
  readings: readingsSchema.optional(),
  /** Set once its build has let go of it. A paused job has steps left, for the next build. */
  state: z.enum(['paused', 'ended']).optional(),
  buildId: z.string().optional(),
  logUrl: z.string().optional(),
});

/** A job from the moment it is handed out. Its steps are filled in when its results are committed. */
export const jobRecordSchema = progressSchema.omit({ readings: true, state: true }).extend({
  jobId: z.string(),
  stage: z.enum(STAGE_NAMES),
  /** "read" means that its progress holds readings, and "missed" that it ended before taking the run's last one. */
  health: z.enum(['read', 'missed']).optional(),
  /** Set once CodeBuild has turned down a start of its build, which is then tried again. */
  refused: z.object({ since: time, reason: z.string() }).optional(),
  startedAt: time,
  endedAt: time.optional(),
});

/** Whether a build has taken the job up, and has not left it to the next. */
export const isTakenUp = (progress: JobProgress | undefined): boolean =>
  Boolean(progress) && progress?.state !== 'paused';

// A build that is not queued starts in about 30 s.
const USUAL_START_MS = 2 * MINUTE;

/** Whether a job that no build has taken up is held up by CodeBuild. Traffic needs no build. */
export function isOverdue({ stage, refused, startedAt }: JobRecord, now: number): boolean {
  return stage !== 'traffic' && (refused !== undefined || now - Date.parse(startedAt) > USUAL_START_MS);
}

export type DeploymentRef = z.infer<typeof deploymentRefSchema>;
export type RunRef = z.infer<typeof runRefSchema>;
export type PlanRef = DeploymentRef & { planId: string };
export type JobRef = z.infer<typeof jobRefSchema>;
export type RunHealth = z.infer<typeof runHealthSchema>;
export type RunRecord = z.infer<typeof runSchema>;
export type StepProgress = z.infer<typeof stepProgressSchema>;
export type JobProgress = z.infer<typeof progressSchema>;
export type JobRecord = z.infer<typeof jobRecordSchema>;
