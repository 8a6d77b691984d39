import * as z from 'zod';
import { hashJson, sameJson } from '../base/json.js';
import { type ChainOrder, type Cue, chainOrderSchema, cueSchema, type Wait, waitSchema } from '../model/chain.js';
import { type DeploymentRecord, deploymentSchema, lockHolder } from '../model/deployment.js';
import { outline, strings } from '../model/fields.js';
import { type HealthOrder, healthOrderSchema } from '../model/health.js';
import { type JobOrder, orderSchema, type Plan, planSchema } from '../model/plan.js';
import {
  type DeploymentRef,
  deploymentRefSchema,
  isSameDeployment,
  type JobProgress,
  type JobRecord,
  type JobRef,
  jobRecordSchema,
  progressSchema,
  type RunRecord,
  type RunRef,
  runSchema,
} from '../model/run.js';
import { type ResourceRecord, resourceSchema } from '../model/step.js';
import type { Aws } from '../ports/aws.js';
import type { Spec } from '../spec/spec.js';
import { Bucket } from './bucket.js';
import type { Schema } from './format.js';
import { items, objects, type ResourceId } from './keys.js';
import { type Edit, type Key, type OnUnreadable, type Page, type PageRequest, Table } from './table.js';

/** The run no longer holds its deployment's lock, so it must change nothing more. */
export class LockLost extends Error {
  override readonly name = 'LockLost';
}

/** A run, with the fencing number of its lock. */
export type Writer = DeploymentRef & { fence: number };

/** A resource's item remembers the newest fence that wrote it, so that a late write from an older run is refused. */
const fencedResourceSchema = resourceSchema.extend({ fence: z.number() });
/** So does a claim, unless an earlier release made it. */
const claimSchema = deploymentRefSchema.extend({ fence: z.number().optional() });

/** A spec was checked in full before it was stored, and must still open if the rules have become stricter since. */
const specSchema: Schema<Spec> = z.object({
  name: z.string(),
  region: z.string(),
  lifecycle: outline<Spec['lifecycle']>(),
  schedules: z.array(outline<Spec['schedules'][number]>()),
  warnings: strings,
  origins: outline<Spec['origins']>(),
});

/** Where a spec is kept. Moving its lines or renaming its files does not make it another spec. */
export function specKey(ref: DeploymentRef, spec: Spec): string {
  return objects.spec(ref, hashJson({ ...spec, origins: undefined, warnings: undefined }));
}

export class Store {
  readonly table: Table;
  readonly bucket: Bucket;

  constructor(aws: Aws, names: { table: string; bucket: string }) {
    this.table = new Table(aws, names.table);
    this.bucket = new Bucket(aws, names.bucket);
  }

  getDeployment(ref: DeploymentRef): Promise<DeploymentRecord | undefined> {
    return this.table.get(items.deployment(ref), deploymentSchema);
  }

  updateDeployment(ref: DeploymentRef, edit: Edit<DeploymentRecord>): Promise<DeploymentRecord | undefined> {
    return this.table.update(items.deployment(ref), deploymentSchema, edit);
  }

  pageDeployments(target: string, page: PageRequest): Promise<Page<DeploymentRecord>> {
    return this.table.page(items.deployment({ target, name: '' }), deploymentSchema, page);
  }

  /** Reads only the locks, and goes on past one that cannot be read, so that it does not keep the rest locked. */
  async listLockHolders(target: string, onUnreadable: OnUnreadable): Promise<RunRecord[]> {
    const lockSchema = deploymentSchema.pick({ intent: true });
    const locks = await this.table.all(items.deployment({ target, name: '' }), lockSchema, onUnreadable);
    return locks.flatMap((lock) => lockHolder(lock) ?? []);
  }

  /** Throws LockLost unless the run holds the lock under this fencing number. */
  async checkFence(run: RunRef & { fence: number }): Promise<DeploymentRecord> {
    return heldBy(run, await this.getDeployment(run));
  }

  /** Changes the deployment only while the run holds its lock. */
  async updateLocked(
    run: RunRef & { fence: number },
    edit: (held: DeploymentRecord) => DeploymentRecord,
  ): Promise<void> {
    await this.updateDeployment(run, (deployment) => {
      const next = edit(heldBy(run, deployment));
      return sameJson(next, deployment) ? undefined : next;
    });
  }

  getRun(ref: RunRef): Promise<RunRecord | undefined> {
    return this.table.get(items.run(ref), runSchema);
  }

  async createRun(run: RunRecord): Promise<RunRecord> {
    return (await this.table.update(items.run(run), runSchema, (existing) => (existing ? undefined : run))) ?? run;
  }

  /** A run that has ended never changes again: `edit` is then not called. */
  async updateRun(ref: RunRef, edit: (run: RunRecord) => RunRecord | undefined): Promise<RunRecord> {
    const run = await this.table.update(items.run(ref), runSchema, (now) =>
      now && !now.endedAt ? edit(now) : undefined,
    );
    if (!run) throw new Error(`Run ${ref.runId} of ${ref.name} is not recorded.`);
    return run;
  }

  pageRuns(ref: DeploymentRef, page: PageRequest): Promise<Page<RunRecord>> {
    return this.table.page(items.run({ ...ref, runId: '' }), runSchema, page, 'desc');
  }

  listJobs(ref: RunRef): Promise<JobRecord[]> {
    return this.table.all(items.job({ ...ref, jobId: '' }), jobRecordSchema);
  }

  updateJob(ref: JobRef, edit: Edit<JobRecord>): Promise<JobRecord | undefined> {
    return this.table.update(items.job(ref), jobRecordSchema, edit);
  }

  listWaits(ref: RunRef): Promise<Wait[]> {
    return this.table.all(items.waits(ref), waitSchema);
  }

  async updateWait(ref: RunRef, wait: Wait, edit: Edit<Wait>): Promise<void> {
    await this.table.update(items.wait(ref, wait), waitSchema, edit);
  }

  async listResources(ref: DeploymentRef): Promise<ResourceRecord[]> {
    const stored = await this.table.all(items.resources(ref), fencedResourceSchema);
    return stored.map(({ fence: _fence, ...record }) => record);
  }

  async updateResource(writer: Writer, id: ResourceId, edit: Edit<ResourceRecord>): Promise<void> {
    await this.table.update(items.resource(writer, id), fencedResourceSchema, (current) => {
      if (current && current.fence > writer.fence)
        throw new LockLost(`A later run has recorded ${id.kind} ${id.name}.`);
      const next = edit(current);
      return next && { ...next, fence: writer.fence };
    });
  }

  /** The deployment that has claimed a cluster or a route, unless that is `ref` itself. */
  async otherOwner(key: Key, ref: DeploymentRef): Promise<DeploymentRef | undefined> {
    return unlessSame(await this.table.get(key, deploymentRefSchema), ref);
  }

  /** Resolves to the other deployment if one was first. A claim that fails `isValid` is taken over. */
  async claimOwnership(
    key: Key,
    { target, name, fence }: Writer,
    isValid: (owner: DeploymentRef) => boolean = () => true,
  ): Promise<DeploymentRef | undefined> {
    const own = { target, name, fence };
    const owner = await this.table.update(key, claimSchema, (held) => {
      const stays = held && (isSameDeployment(held, own) ? (held.fence ?? 0) >= fence : isValid(held));
      return stays ? undefined : own;
    });
    return unlessSame(owner, own);
  }

  /** A claim that a later run has made or renewed stays. */
  async dropOwnership(key: Key, writer: Writer): Promise<void> {
    await this.table.update(key, claimSchema, (held) =>
      held && isSameDeployment(held, writer) && (held.fence ?? 0) <= writer.fence ? null : undefined,
    );
  }

  async putSpec(ref: DeploymentRef, spec: Spec): Promise<string> {
    const key = specKey(ref, spec);
    await this.bucket.putDocument(key, spec);
    return key;
  }

  getSpec(key: string): Promise<Spec> {
    return this.bucket.requireDocument(key, specSchema);
  }

  putPlan(ref: RunRef, plan: Plan): Promise<void> {
    return this.bucket.putDocument(objects.plan(ref), plan);
  }

  getPlan(ref: RunRef): Promise<Plan | undefined> {
    return this.bucket.getDocument(objects.plan(ref), planSchema);
  }

  /** Keeps the first order. A second would list the job's own pending records, as if an earlier run had failed. */
  createOrder(order: JobOrder): Promise<void> {
    return this.bucket.createDocument(objects.order(order), order);
  }

  getOrder(ref: JobRef): Promise<JobOrder> {
    return this.bucket.requireDocument(objects.order(ref), orderSchema);
  }

  putChain(chain: ChainOrder): Promise<void> {
    return this.bucket.putDocument(objects.chain(chain), chain);
  }

  async raiseAttempt(first: JobRef, attempt: number): Promise<void> {
    const chain = await this.bucket.requireDocument(objects.chain(first), chainOrderSchema);
    if (attempt > chain.attempt) await this.putChain({ ...chain, attempt });
  }

  putCue(ref: JobRef, cue: Cue): Promise<void> {
    return this.bucket.putDocument(objects.cue(ref), cue);
  }

  getCue(ref: JobRef): Promise<Cue | undefined> {
    return this.bucket.getDocument(objects.cue(ref), cueSchema);
  }

  putLastReadingOrder(ref: JobRef, order: HealthOrder): Promise<void> {
    return this.bucket.putDocument(objects.lastReading(ref), order);
  }

  getLastReadingOrder(ref: JobRef): Promise<HealthOrder | undefined> {
    return this.bucket.getDocument(objects.lastReading(ref), healthOrderSchema);
  }

  putProgress(ref: JobRef, progress: JobProgress): Promise<void> {
    return this.bucket.putDocument(objects.progress(ref), progress);
  }

  getProgress(ref: JobRef): Promise<JobProgress | undefined> {
    return this.bucket.getDocument(objects.progress(ref), progressSchema);
  }

  putLog(ref: JobRef, stepId: string, text: string): Promise<void> {
    return this.bucket.put(objects.log(ref, stepId), text);
  }

  getLog(ref: JobRef, stepId: string): Promise<string | undefined> {
    return this.bucket.getText(objects.log(ref, stepId));
  }
}

const unlessSame = (owner: DeploymentRef | undefined, ref: DeploymentRef): DeploymentRef | undefined =>
  owner && !isSameDeployment(owner, ref) ? owner : undefined;

function heldBy(run: RunRef & { fence: number }, deployment: DeploymentRecord | undefined): DeploymentRecord {
  if (deployment?.lockedBy === run.runId && deployment.fence === run.fence) return deployment;
  throw new LockLost(`Run ${run.runId} no longer holds the lock on ${run.name}. Start a new run instead.`);
}
