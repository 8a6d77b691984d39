import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { runRef } from '../../../lib/api/client.js';
import { HOUR, MINUTE } from '../../../lib/base/time.js';
import { findCluster } from '../../../lib/sandbox/aws/eks/state.js';
import { elbState } from '../../../lib/sandbox/aws/elb/state.js';
import { ServiceError } from '../../../lib/sandbox/core/world.js';
import { SANDBOX_USER } from '../../../lib/sandbox/sandbox.js';
import { ekstage } from '../../cli/terminal.js';
import { applied, expectRun, type Scenario } from '../../support/sandbox.js';
import { small, withExtra } from '../../support/small-cluster.js';
import { serveWire } from '../../support/wire/wire.js';
import { breakGlass } from './break-glass-command.js';
import { LISTENER, liveRule } from './listener.js';
import { BRISK, blueShop, clustersIn, HOSTNAME, liveColour, shop, shopWeights } from './shop.js';
import {
  BLUE,
  elbArn,
  isRouterWrite,
  liveWeights,
  loseTargets,
  QUICK,
  recordsAt,
  sides,
  www,
  ZONE,
} from './support.js';

const group = (name: string) => elbArn(`targetgroup/www-${name}/73e2d6bc24d8a067`);
/** Longer than the state machine's retries, so that the finalizer ends the run. */
const LONG = 30 * MINUTE;
const PACE = { steps: [50, 100], interval: '5m', drain: '5m', analysis: [] };
const BAKE = { bake: '10m' };

function rule(weights: Record<string, number>) {
  const destinations = Object.entries(weights).map(([name, weight]) => ({ name, weight, targetGroupArn: group(name) }));
  return www(
    { ...PACE, route53: undefined, alb: { listenerArn: LISTENER, priority: 30, paths: ['/'] }, destinations },
    BAKE,
  );
}

function ruleWeights(s: Scenario) {
  const groups = liveRule(s).actions.at(-1).ForwardConfig.TargetGroups;
  return Object.fromEntries(groups.map(({ TargetGroupArn, Weight }) => [/www-(\w+)/.exec(TargetGroupArn)[1], Weight]));
}

const ROUTE53 = {
  router: 'Route 53',
  before: BLUE,
  after: www({ ...PACE, destinations: sides({ green: 100 }) }, BAKE),
  words: ['www.example.com', '--zone-id', ZONE],
  weights: liveWeights,
  notes: (s) => recordsAt(s, '_ekstage.www.example.com', 'TXT'),
};
const ALB = {
  router: 'a listener rule',
  before: rule({ blue: 100 }),
  after: rule({ green: 100 }),
  words: ['30', '--listener-arn', LISTENER],
  weights: ruleWeights,
  notes: (s) => Object.values(elbState(s.world).rules).filter(({ tags }) => tags['ekstage:before']),
};

/** Fails every call but a person's own to the routers. Returns a function that ends the outage. */
function takeControlPlaneAway(s: Scenario): () => void {
  let away = true;
  s.world.interceptors.push(({ service, caller }, proceed) =>
    !away || (caller.principal === SANDBOX_USER && /Route 53|Load Balancing/.test(service))
      ? proceed()
      : Promise.reject(new ServiceError('ServiceUnavailable', 'The control plane is away.', 503)),
  );
  return () => {
    away = false;
  };
}

async function shiftUntil(s: Scenario, spec, reached: () => boolean) {
  const { needsApproval, hash } = await s.plan(spec);
  const run = await s.start(spec);
  if (needsApproval) await s.client.approve(runRef(await s.wait(run)), hash);
  await s.until(reached);
  await s.advance(2 * MINUTE);
  return run;
}

const routerWrites = (s: Scenario) => s.requests.filter(isRouterWrite);
const withoutIdle = (weights) => Object.keys(weights).filter((name) => weights[name] > 0);

describe.each([ROUTE53, ALB])('break-glass for $router', ({ before, after, words, weights, notes }) => {
  it.each([
    { moment: '50%', reached: (now) => now.green === 50, outage: LONG },
    { moment: 'the bake', reached: (now) => now.green === 100, wait: 7 * MINUTE, outage: MINUTE },
    { moment: 'the drain', reached: (now) => now.blue === undefined, outage: LONG, force: true },
  ])('at $moment: the control plane comes back and ends the run', async ({ reached, wait = 0, outage, force }) => {
    const s = await applied(before);
    const started = await shiftUntil(s, after, () => reached(weights(s)));
    await s.advance(wait);
    const bringBack = takeControlPlaneAway(s);
    await s.advance(outage);
    await expect(s.client.getRun(runRef(started))).rejects.toThrow();
    expect(withoutIdle(weights(s))).toContain('green');

    const result = await breakGlass(s, [...words, ...(force ? ['--force'] : [])], {
      answer: 'y',
      env: { NO_COLOR: '1' },
    });
    expect([result.status, result.stderr, result.questions.length]).toEqual([0, '', 1]);
    expect(result.stdout).toMatch(/blue +\d+% +100% +\w*healthy.*\n +green +\d+% +0% +healthy/);
    expect(result.stdout.includes('may be deleting')).toBe(Boolean(force));
    expect(withoutIdle(weights(s))).toEqual(['blue']);

    const writes = routerWrites(s).length;
    bringBack();
    const run = await s.wait(started, HOUR);
    expect([run.status, run.cause.message]).toEqual(['rolled-back', expect.stringContaining('Break-glass restored')]);
    expect(run.shifts.at(-1).weights).toEqual({ blue: 100, green: 0 });
    expect(routerWrites(s)).toHaveLength(writes);
    expect((await s.client.getDeployment(s.ref(run.name))).lock).toBeUndefined();
    expect((await s.client.checkDrift(s.ref(run.name))).differences).toEqual([]);
    expect((await s.plan(after)).steps[0].destructive).toContain('break-glass');
  });

  it('asks first, refuses an old side that is unhealthy or gone, and lets a later apply shift', async () => {
    const s = await applied(before);
    expect((await breakGlass(s, [...words, '--yes'])).stderr).toContain('No earlier weights are kept');
    const run = await shiftUntil(s, after, () => weights(s).green === 50);
    const refused = async (more: string[], options = {}) => {
      const { status, stderr } = await breakGlass(s, [...words, ...more], options);
      expect([status, weights(s)]).toEqual([2, { blue: 50, green: 50 }]);
      return stderr;
    };
    expect(await refused([], { answer: 'n' })).toContain('Not confirmed');
    expect(await refused([])).toContain('--yes');
    const refill = loseTargets(s, 'www-blue');
    expect(await refused(['--yes'])).toMatch(/blue cannot take traffic: .* has no targets/);
    refill();
    const { loadBalancers, targetGroups } = elbState(s.world);
    const restorers = [loadBalancers, targetGroups].map((table) => {
      const all = { ...table };
      for (const arn of Object.keys(all)) if (arn.includes('blue')) delete table[arn];
      return () => Object.assign(table, all);
    });
    expect(await refused(['--yes', '--force'])).toContain('blue is gone');
    for (const restore of restorers) restore();

    expect((await breakGlass(s, [...words, '--yes', '--json'])).json.status).toBe('restored');
    expect((await breakGlass(s, [...words, '--yes', '--json'])).json.status).toBe('unchanged');
    await expectRun(s.wait(run), 'rolled-back');
    await expectRun(s.apply(after));
    expect(withoutIdle(weights(s))).toEqual(['green']);
    expect(notes(s)).toHaveLength(1);
    await expectRun(s.destroy(run.name));
    expect(notes(s)).toEqual([]);
  });
});

const denying = (s: Scenario, name: string, byUser: boolean) =>
  s.world.interceptors.push(({ operation, caller }, proceed) =>
    operation === name && (caller.principal === SANDBOX_USER) === byUser
      ? Promise.reject(new ServiceError('AccessDenied', 'Not allowed.', 403))
      : proceed(),
  );

it('the control plane finishes a break-glass that tagged the rule and got no further', async () => {
  const s = await applied(ALB.before);
  const run = await shiftUntil(s, ALB.after, () => ruleWeights(s).green === 50);
  denying(s, 'ModifyRule', true);
  expect((await breakGlass(s, [...ALB.words, '--yes'])).status).toBe(1);
  await expectRun(s.wait(run), 'rolled-back');
  expect(withoutIdle(ruleWeights(s))).toEqual(['blue']);
});

it.each([ROUTE53, ALB])(
  '$router: the control plane sends nothing back to an old side that proved dead',
  async (one) => {
    const s = await applied(one.before);
    const run = await shiftUntil(s, one.after, () => one.weights(s).green === 100);
    const bringBack = takeControlPlaneAway(s);
    const actions = structuredClone(liveRule(s)?.actions);
    expect((await breakGlass(s, [...one.words, '--yes'])).status).toBe(0);
    loseTargets(s, 'www-blue');
    // The person on call moves the traffic forward again in the console.
    if (actions) liveRule(s).actions = actions;
    else for (const record of recordsAt(s)) record.Weight = record.SetIdentifier === 'green' ? 100 : 0;
    bringBack();
    await expectRun(s.wait(run, HOUR), 'rolled-back');
    expect(withoutIdle(one.weights(s))).toEqual(['green']);
  },
);

it('after a finished shift, the old side needs --force, and the run removes nothing more', async () => {
  const routing = (weights) => ({ ...QUICK, route53: JSON.parse(www()).route53, destinations: sides(weights) });
  const settings = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'old', namespace: 'default' } };
  const Platform = { components: [{ name: 'old', manifests: [settings] }] };
  const s = await applied(withExtra({ Platform, Traffic: routing({ blue: 100 }) }));
  const spec = small({ Traffic: routing({ green: 100 }) });
  const started = await s.start(spec);
  await s.client.approve(runRef(await s.wait(started)), (await s.client.getRun(runRef(started))).planHash);
  const builds = () => s.requests.filter(({ operation }) => operation === 'StartBuild').length;
  await s.until(() => liveWeights(s).blue === undefined);
  const before = builds();
  await s.until(() => builds() > before);

  const refused = await breakGlass(s, [...ROUTE53.words, '--yes']);
  expect([refused.status, refused.stderr]).toEqual([2, expect.stringContaining('may be deleted at any moment')]);
  expect((await breakGlass(s, [...ROUTE53.words, '--yes', '--force'])).status).toBe(0);
  const run = await s.wait(started, HOUR);
  expect([run.status, run.cause?.message]).toEqual(['failed', expect.stringContaining('Nothing more is removed')]);
  expect(Object.keys(findCluster(s.world, 'us-east-2', 'small').nodegroups)).toContain('extra');
});

it('a rule that may not be tagged still shifts, with a warning', async () => {
  const s = await applied(ALB.before);
  denying(s, 'AddTags', false);
  const run = await s.apply(ALB.after);
  expect([run.status, run.warnings.join()]).toEqual(['succeeded', expect.stringContaining('break-glass cannot undo')]);
});

it('under blue/green both clusters stay, even when the new weights were final', async () => {
  const s = await blueShop();
  const spec = await shop(2, { ...BRISK, 'interval: 5m': 'interval: 0s\ndrain: 10m' });
  const started = await shiftUntil(s, spec, () => shopWeights(s).blue === undefined);
  const bringBack = takeControlPlaneAway(s);
  await s.advance(LONG);
  // This one goes without --sandbox: over HTTP, signed with the keys in the environment.
  const wire = await serveWire(s.world);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    return wire.close();
  });
  const keys = wire.credentialsFor({ principal: SANDBOX_USER, region: 'us-east-2' });
  vi.stubEnv('AWS_ENDPOINT_URL', wire.url);
  vi.stubEnv('AWS_ACCESS_KEY_ID', keys.accessKeyId);
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', keys.secretAccessKey);
  const words = ['break-glass', HOSTNAME, '--zone-id', ZONE, '--yes', '--force'];
  expect((await ekstage([...words, '--api-url', wire.url])).status).toBe(2);
  expect(await ekstage(words)).toMatchObject({
    status: 0,
    stderr: '',
    stdout: expect.stringMatching(/blue .* healthy/),
  });
  bringBack();
  await expectRun(s.wait(started, HOUR), 'rolled-back');
  expect([clustersIn(s), shopWeights(s), await liveColour(s)]).toEqual([
    ['shop-blue', 'shop-green'],
    { blue: 100 },
    'blue',
  ]);
  expect(await s.harm(started)).toEqual([]);
});
