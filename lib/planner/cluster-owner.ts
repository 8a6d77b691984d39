import type { Plan } from '../model/plan.js';
import { COLOURS, clusterName, recordIdOf } from '../model/resources.js';
import { type DeploymentRef, isSameDeployment } from '../model/run.js';
import { suggest } from '../model/suggest.js';
import { findTarget } from '../settings/settings.js';
import { type Problem, Refusal } from '../spec/problem.js';
import { type ControlContext, requireTarget } from '../store/context.js';
import type { Writer } from '../store/store.js';
import type { Key } from '../store/table.js';

// A deployment owns the clusters that it has records for. A claim covers the time before its first record is written,
// and decides between two deployments that start at once.

const claimKey = (accountId: string, region: string, cluster: string): Key => ({
  pk: `CLUSTER#${accountId}#${region}#${cluster}`,
  sk: 'OWNER',
});

/** The claim of a target that was renamed or removed counts for nothing, since nobody could release it. */
const isValid = ({ settings }: ControlContext, owner: DeploymentRef, accountId: string): boolean =>
  findTarget(settings, owner.target)?.accountId === accountId;

function ownedBy(owner: DeploymentRef, cluster: string): Problem {
  return {
    document: 'ClusterConfig',
    field: 'metadata.name',
    message: `The cluster ${cluster} belongs to the deployment ${owner.name} in the target ${owner.target}.`,
    next: `Change it there, or use another name. To hand it over, first run ${suggest(owner, 'release')}.`,
  };
}

/** The clusters that a plan changes, looks at or records. */
export function clustersIn({ steps, record }: Plan): string[] {
  return [...new Set([...steps.map(recordIdOf), ...record].map(({ cluster }) => cluster))].filter(Boolean);
}

/** Another deployment with records for the cluster. Only its namesakes and the one whose colour it is can have any. */
async function otherRecorder(
  context: ControlContext,
  ref: DeploymentRef,
  region: string,
  cluster: string,
): Promise<DeploymentRef | undefined> {
  const { settings, store } = context;
  const { accountId } = requireTarget(context, ref.target);
  const names = new Set([cluster, cluster.replace(new RegExp(`-(${COLOURS.join('|')})$`), '')]);
  const candidates = Object.entries(settings.targets)
    .filter(([, registered]) => registered.accountId === accountId)
    .flatMap(([target]) => [...names].map((name) => ({ target, name })));
  for (const other of candidates.filter((candidate) => !isSameDeployment(candidate, ref))) {
    if ((await store.getDeployment(other))?.region !== region) continue;
    if ((await store.listResources(other)).some((record) => record.cluster === cluster)) return other;
  }
  return undefined;
}

/** For the planner, so that a second owner is refused before a run starts. */
export async function clusterOwnerProblems(
  context: ControlContext,
  ref: DeploymentRef,
  region: string,
  clusters: string[],
): Promise<Problem[]> {
  const { accountId } = requireTarget(context, ref.target);
  const problems = [...new Set(clusters)].map(async (cluster) => {
    const claim = await context.store.otherOwner(claimKey(accountId, region, cluster), ref);
    const owner =
      claim && isValid(context, claim, accountId) ? claim : await otherRecorder(context, ref, region, cluster);
    return owner ? [ownedBy(owner, cluster)] : [];
  });
  return (await Promise.all(problems)).flat();
}

/** Throws Refusal if another deployment was first. */
export async function claimClusters(
  context: ControlContext,
  ref: Writer,
  region: string,
  clusters: string[],
): Promise<void> {
  const { accountId } = requireTarget(context, ref.target);
  for (const cluster of clusters) {
    const key = claimKey(accountId, region, cluster);
    const owner = await context.store.claimOwnership(key, ref, (held) => isValid(context, held, accountId));
    if (owner) throw new Refusal([ownedBy(owner, cluster)]);
  }
}

/** At the end of a run, gives up the claims on clusters that the deployment has no record of. */
export async function dropUnusedClusters(
  { settings, store }: ControlContext,
  ref: Writer,
  region: string,
): Promise<void> {
  const accountId = findTarget(settings, ref.target)?.accountId;
  if (!accountId) return;
  const recorded = new Set((await store.listResources(ref)).map(({ cluster }) => cluster));
  const possible = [undefined, ...COLOURS].map((colour) => clusterName(ref.name, colour));
  for (const cluster of possible.filter((candidate) => !recorded.has(candidate))) {
    await store.dropOwnership(claimKey(accountId, region, cluster), ref);
  }
}
