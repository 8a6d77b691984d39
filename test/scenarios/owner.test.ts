import { describe, expect, it } from 'vitest';
import { runRef } from '../../lib/api/client.js';
import { MINUTE } from '../../lib/base/time.js';
import { deploymentRefSchema } from '../../lib/model/run.js';
import { schedulesOf } from '../../lib/sandbox/aws/scheduler/scheduler.js';
import { ServiceError } from '../../lib/sandbox/core/world.js';
import { applied, example, expectRun, scenario } from '../support/sandbox.js';
import { small, withExtra } from '../support/small-cluster.js';

const HOME = { accountId: '111122223333' };
const twoTargets = { settings: { targets: { default: HOME, prod: HOME } } };
const prod = { target: 'prod' };
const claimOf = (cluster) => ({ pk: `CLUSTER#111122223333#us-east-2#${cluster}`, sk: 'OWNER' });
const blue = small().replace('name: small', 'name: shop-blue');

describe('a cluster has one owner', () => {
  it.each(['adopt', 'apply'])('so another deployment cannot %s a colour', async (operation) => {
    const s = await applied(example('shop'));
    await expect(s.start(blue, { operation })).rejects.toMatchObject({
      problems: [{ message: 'The cluster shop-blue belongs to the deployment shop in the target default.' }],
    });
    await expect(s.destroy('shop-blue')).rejects.toMatchObject({ name: 'NotFound' });
  });

  it('even if it was stored before there were claims', async () => {
    const s = await applied(example('shop'));
    expect(await s.store.table.get(claimOf('shop-blue'), deploymentRefSchema)).toEqual({ ...s.ref('shop'), fence: 1 });
    await s.store.table.update(claimOf('shop-blue'), deploymentRefSchema, () => null);
    await expect(s.start(blue, { operation: 'adopt' })).rejects.toThrow('belongs to the deployment shop');
  });

  it('across the targets of one account, until it is released', async () => {
    const s = await (await applied(small())).fork(twoTargets);
    await expect(s.start(small(), { ...prod, operation: 'adopt' })).rejects.toThrow('`ekstage release small`');
    await s.client.release(s.ref('small'));
    expect((await s.apply(small(), { ...prod, operation: 'adopt' })).status).toBe('succeeded');
    await expect(s.start(small())).rejects.toThrow('`ekstage release small --target prod`');
  });

  it('when two start at once, and the name is free again after a destroy', async () => {
    const s = scenario(twoTargets);
    const started = await Promise.all([s.start(small()), s.start(small(), prod)]);
    const runs = [await s.wait(started[0]), await s.wait(started[1])];
    expect(runs.map(({ status }) => status).sort()).toEqual(['failed', 'succeeded']);
    const loser = runs.find(({ status }) => status === 'failed');
    expect(loser).toMatchObject({ jobs: [], cause: { message: expect.stringContaining('belongs to') } });
    await expect(s.destroy('small', { target: loser.target })).rejects.toMatchObject({ name: 'NotFound' });
    await expectRun(s.destroy('small', { target: loser.target === 'prod' ? 'default' : 'prod' }));
    expect(await s.store.table.get(claimOf('small'), deploymentRefSchema)).toBeUndefined();
  });

  it('and of two that were stored for one cluster, neither can destroy it until the other is released', async () => {
    const s = await (await applied(small())).fork(twoTargets);
    const [own, twin] = [s.ref('small'), s.ref('small', 'prod')];
    const deployment = await s.store.getDeployment(own);
    await s.store.table.update(claimOf('small'), deploymentRefSchema, () => null);
    await s.store.updateDeployment(twin, () => ({ ...deployment, ...twin, lastRunId: undefined }));
    for (const record of await s.store.listResources(own))
      await s.store.updateResource({ ...twin, fence: 1 }, record, () => record);
    await expect(s.destroy('small', prod)).rejects.toThrow('belongs to');
    await expect(s.destroy('small')).rejects.toThrow('belongs to');
    await s.client.release(twin);
    expect((await s.plan(small())).steps).toEqual([]);
  });

  it('but not one whose target is no longer registered', async () => {
    const s = await applied(small());
    await s.client.release(s.ref('small'));
    await s.store.table.update(claimOf('small'), deploymentRefSchema, () => s.ref('small', 'renamed'));
    expect((await s.apply(small(), { operation: 'adopt' })).status).toBe('succeeded');
    expect(await s.store.table.get(claimOf('small'), deploymentRefSchema)).toEqual({ ...s.ref('small'), fence: 3 });
  });

  it('but its namesake in another region is another cluster', async () => {
    const s = await (await applied(small())).fork(twoTargets);
    expect((await s.plan(small().replace('us-east-2', 'us-west-2'), prod)).steps).not.toEqual([]);
  });
});

describe('release', () => {
  const deletesRecord = ({ operation, input }) => operation === 'DeleteItem' && input.Key.sk.S.startsWith('RESOURCE#');

  it('holds the lock while it works, and is recorded among the runs', async () => {
    const s = await applied(small());
    let refused: unknown;
    s.world.interceptors.push(async (request, proceed) => {
      if (deletesRecord(request)) refused ??= await s.start(small()).catch((error) => error);
      return proceed();
    });
    await s.client.release(s.ref('small'));
    expect(refused).toMatchObject({ name: 'Conflict', message: expect.stringContaining('(release, started by') });
    const { items } = await s.client.listRuns(s.ref('small'), { limit: 1 });
    expect(items).toMatchObject([
      { operation: 'release', status: 'succeeded', startedBy: expect.stringMatching(/^arn/) },
    ]);
    expect((await s.client.getRun(runRef(items[0]))).steps).toEqual([]);
    expect((await s.client.listDeployments('default')).items).toEqual([]);
  });

  it('is refused while a run holds the lock, with a command that names the target', async () => {
    const s = scenario(twoTargets);
    await s.start(small(), prod);
    await expect(s.client.release(s.ref('small', 'prod'))).rejects.toThrow('`ekstage cancel small --target prod`');
    await expect(s.start(small(), prod)).rejects.toThrow('`ekstage cancel small --target prod`');
  });

  it.each([
    ['another release', (s) => s.client.release(s.ref('small'))],
    ['the finalizer', (s) => s.advance(10 * MINUTE)],
  ])('that broke off is finished by %s', async (_who, finish) => {
    const s = await applied(small());
    await expectRun(s.apply(small({ Schedule: { action: 'drift', rate: '1 day' } })));
    let broken = true;
    s.world.interceptors.push((request, proceed) =>
      broken && deletesRecord(request) ? Promise.reject(new ServiceError('InternalError', 'broken', 500)) : proceed(),
    );
    await expect(s.client.release(s.ref('small'))).rejects.toThrow();
    await expect(s.start(withExtra())).rejects.toMatchObject({ name: 'Conflict' });
    broken = false;
    await finish(s);
    expect([await s.store.listResources(s.ref('small')), schedulesOf(s.world)]).toEqual([[], []]);
    expect((await s.apply(small(), { operation: 'adopt' })).status).toBe('succeeded');
  });
});
