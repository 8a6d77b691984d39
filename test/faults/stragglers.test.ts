import { expect, test } from 'vitest';
import { runRef } from '../../lib/api/client.js';
import { MINUTE, SECOND } from '../../lib/base/time.js';
import { getFleet } from '../../lib/fleet/records.js';
import { schedulesOf } from '../../lib/sandbox/aws/scheduler/scheduler.js';
import { executionsOf } from '../../lib/sandbox/aws/step-functions/executions.js';
import { ServiceError } from '../../lib/sandbox/core/world.js';
import { Store } from '../../lib/store/store.js';
import { BLUE, liveWeights, www } from '../scenarios/traffic/support.js';
import { GROW, membersOf, SHOP, shop, shopBundle } from '../support/fleet.js';
import { applied, scenario } from '../support/sandbox.js';
import { small, withExtra } from '../support/small-cluster.js';
import { bundleFor, FLEET_SITUATIONS } from './fleets/situations.js';
import { FAULTS, stop, throttled } from './injector.js';

const running = (world) => executionsOf(world).flatMap(({ name, status }) => (status === 'RUNNING' ? name : []));

test.each([
  ['while', ({ operation }) => operation === 'PutEvents'],
  [
    'after',
    ({ operation, input }) => operation === 'PutItem' && /^\{(?!.*"lockedBy").*"applied"/.test(input.Item.data?.S),
  ],
])('a wait that is saved %s its stopped run is tidied up is not left in the table', async (_when, releases) => {
  const s = await applied(small());
  let held: (() => Promise<unknown>) | undefined;
  let saved = false;
  s.world.interceptors.push(async (request, proceed) => {
    if (!held && request.operation === 'PutItem' && request.input.Item.sk.S.startsWith('WAIT#'))
      return new Promise((resolve) => {
        held = () => proceed().then(resolve);
        stop(s.world);
      });
    const answer = await proceed();
    if (held && !saved && releases(request)) {
      saved = true;
      await held();
      await s.world.clock.sleep(SECOND);
    }
    return answer;
  });
  const run = await s.apply(withExtra());
  await s.advance(MINUTE);
  expect([run.status, saved, await s.store.listWaits(runRef(run))]).toEqual(['cancelled', true, []]);
});

/** Stops the run at the first such request, which then takes 40 s to arrive. */
function stopAndDelay(s, isLate): void {
  let struck = false;
  s.world.interceptors.push(async (request, proceed) => {
    if (struck || !isLate(request)) return proceed();
    struck = true;
    await stop(s.world);
    await s.world.clock.sleep(40 * SECOND);
    return proceed();
  });
}

const destroying = (hours?: number) => small(hours && { Schedule: { action: 'destroy', rate: `${hours} hours` } });

test.each([
  ['CreateSchedule', undefined, 2],
  ['UpdateSchedule', 9, 2],
  ['DeleteSchedule', 9, undefined],
])('a stopped run’s late %s does not overrule the next run', async (late, hours, stoppedHours) => {
  const s = await applied(small(), destroying(hours));
  const schedules = () => Object.values(schedulesOf(s.world)).map(({ timing }) => timing.expression);
  const before = schedules();
  stopAndDelay(s, ({ operation }) => operation === late);
  await s.apply(destroying(stoppedHours));
  const { status } = await s.apply(destroying(hours));
  await s.advance(5 * MINUTE);
  expect([status, schedules()]).toEqual(['succeeded', before]);
  expect((await s.plan(destroying(hours))).schedules).toEqual([]);
});

test('a release says when to try again while a write to a schedule may still land', async () => {
  const s = await applied(small());
  stopAndDelay(s, ({ operation }) => operation === 'CreateSchedule');
  await s.start(destroying(2));
  await s.advance(20 * SECOND);
  await expect(s.client.release(s.ref('small'))).rejects.toThrow(/under way. Try again in \d+ s/);
  await s.advance(MINUTE);
  await s.client.release(s.ref('small'));
  expect(Object.keys(schedulesOf(s.world))).toEqual([]);
});

test('a release does not wait for a write that Scheduler refused, nor for its own', async () => {
  const s = await applied(small());
  s.world.interceptors.push(({ operation, input }, proceed) => {
    if (operation === 'CreateSchedule') return Promise.reject(new ServiceError('ValidationException', 'No'));
    return operation === 'PutItem' && input.Item.data.S.includes('"schedulerUnansweredUntil"')
      ? FAULTS.duplicate.strike(undefined, proceed)
      : proceed();
  });
  expect((await s.apply(destroying(2))).status).toBe('failed');
  await s.client.release(s.ref('small'));
  expect(await s.store.getDeployment(s.ref('small'))).toMatchObject({ exists: false });
});

test('a stopped destroy that is late to give up its name leaves the next run’s claim', async () => {
  const s = await applied(BLUE);
  const hasRemoved = () => Object.keys(liveWeights(s)).length === 0;
  stopAndDelay(
    s,
    ({ operation, input }) => operation === 'GetItem' && input.Key.pk.S.startsWith('ROUTE#') && hasRemoved(),
  );
  await s.destroy('www');
  expect((await s.apply(BLUE)).status).toBe('succeeded');
  await s.advance(5 * MINUTE);
  await expect(s.plan(www({ name: 'other' }))).rejects.toThrow('belongs to the deployment www');
});

test('a sleeping wave ends even if the stop of its rollout does not reach it', async () => {
  const fleet = await shop();
  const s = fleet.scene;
  await s.world.clock.run(
    fleet.startPlan(await fleet.plan(bundleFor(FLEET_SITUATIONS['fleet-waves'], s.sandbox.now()))),
  );
  const { rolloutId: id, planHash } = (await s.world.clock.run(getFleet({ store: s.store }, 'shop'))).rollout;
  await s.world.clock.run(fleet.call('approveRollout', { id }, { planHash }));
  await s.advance(120 * MINUTE);
  expect(running(s.world)).toContainEqual(expect.stringContaining('-prod-'));
  s.world.interceptors.push(({ operation, caller }, proceed) =>
    operation === 'StopExecution' && caller.principal.endsWith('-rollout-machine') ? throttled() : proceed(),
  );
  await s.world.clock.run(stop(s.world, 'rollout'));
  await s.advance(MINUTE);
  expect(running(s.world)).toEqual([]);
});

test.each(['shop-a', 'shop-b'])(
  'no member starts beside %s while a stopped rollout’s run is still changing it',
  async (left) => {
    const fleet = await shop();
    const s = fleet.scene;
    const rules = { waves: [{ name: 'all', select: {}, concurrency: 1 }], members: SHOP.members.slice(1, 3) };
    const first = await fleet.start(shopBundle(rules, { version: '1.35' }));
    const changes = (rollout) => membersOf(rollout)[left].runId;
    const stopped = await fleet.wait(fleet.approve(await fleet.wait(first)), changes);
    await fleet.call('abortRollout', stopped);
    await s.world.clock.run(stop(s.world, 'rollout'));
    await s.advance(SECOND);

    const second = await fleet.apply(shopBundle(rules, { version: '1.35', ...GROW }));
    const { endedAt } = await s.store.getRun({ ...s.ref(left), runId: changes(stopped) });
    const starts = Object.values(membersOf(second)).map(({ startedAt }) => startedAt);
    expect([second.status, second.startedAt < endedAt]).toEqual(['succeeded', true]);
    expect(starts.filter((at) => at < endedAt)).toEqual([]);
  },
);

test('a late write does not pass for an item that was deleted and made anew meanwhile', async () => {
  const s = scenario();
  const store = new Store(s.aws(), s.sandbox.settings);
  const key = { pk: 'ROUTE#www', sk: 'OWNER' };
  const [first, next] = [1, 2].map((fence) => ({ ...s.ref('www'), fence }));
  await store.claimOwnership(key, first);
  let overtaken = false;
  s.world.interceptors.push(async ({ operation }, proceed) => {
    if (operation === 'DeleteItem' && !overtaken) {
      overtaken = true;
      await store.dropOwnership(key, first);
      await store.claimOwnership(key, next);
    }
    return proceed();
  });
  await store.dropOwnership(key, first);
  expect(await store.otherOwner(key, s.ref('other'))).toMatchObject(next);
});
