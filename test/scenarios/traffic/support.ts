import { readFileSync } from 'node:fs';
import { ChangeResourceRecordSetsCommand, Route53Client } from '@aws-sdk/client-route-53';
import { SFNClient, StopExecutionCommand } from '@aws-sdk/client-sfn';
import { parse } from 'yaml';
import { runRef } from '../../../lib/api/client.js';
import type { RunView } from '../../../lib/engine/views/views.js';
import { elbState } from '../../../lib/sandbox/aws/elb/state.js';
import { findZone, storedName } from '../../../lib/sandbox/aws/route53/zones.js';
import { applied, example, type Scenario } from '../../support/sandbox.js';

export const ZONE = 'Z0123456789ABCDEFGHIJ';
export const BLUE = example('www', 'blue.yaml');
export const GREEN = example('www', 'green.yaml');

const TRAFFIC = parse(readFileSync(GREEN, 'utf8'));

export const elbArn = (resource: string) => `arn:aws:elasticloadbalancing:us-east-2:111122223333:${resource}`;

/** Destinations with the example's load balancers, or for other names one of their own. */
export function sides(weights: Record<string, number>) {
  return Object.entries(weights).map(([name, weight]) => ({
    loadBalancerArn: elbArn(`loadbalancer/net/www-${name}/00000000000000aa`),
    ...TRAFFIC.destinations.find((destination) => destination.name === name),
    name,
    weight,
  }));
}

/** The example's shift to green, with these fields changed. */
export function www(changes: object = {}, lifecycle?: object): string {
  const documents = [
    { ...TRAFFIC, ...changes },
    lifecycle && { apiVersion: 'ekstage/v1', kind: 'Lifecycle', ...lifecycle },
  ];
  return documents.flatMap((document) => (document ? JSON.stringify(document) : [])).join('\n---\n');
}

export const check = (changes: object) => [{ ...TRAFFIC.analysis[0], ...changes }];

export const atBlue = () => applied(BLUE);

export function recordsAt(s: Scenario, name = 'www.example.com', type = 'A') {
  return findZone(s.world, ZONE).records.filter(({ Name, Type }) => Name === storedName(name) && Type === type);
}

export function liveWeights(s: Scenario, name?: string, type?: string) {
  return Object.fromEntries(recordsAt(s, name, type).map(({ SetIdentifier, Weight }) => [SetIdentifier, Weight]));
}

export const sharesOf = (run: RunView, side = 'green') => run.shifts.map(({ weights }) => weights[side]);

export const isRouterWrite = ({ operation }) =>
  /^(ChangeResourceRecordSets|(Create|Modify|Delete)Rule)$/.test(operation);

export const writesIn = (s: Scenario) =>
  s.requests.filter(
    ({ operation, caller }) => operation === 'ChangeResourceRecordSets' && caller.principal.includes('ekstage'),
  );

/** As a person would in the console. */
export function upsert(s: Scenario, ...records: object[]) {
  const Changes = records.map((ResourceRecordSet) => ({ Action: 'UPSERT', ResourceRecordSet }));
  const command = new ChangeResourceRecordSetsCommand({ HostedZoneId: ZONE, ChangeBatch: { Changes } });
  return s.aws().client(Route53Client).send(command);
}

export function setWeights(s: Scenario, weights: Record<string, number>, name?: string) {
  const records = recordsAt(s, name).filter(({ SetIdentifier }) => SetIdentifier in weights);
  return upsert(s, ...records.map((record) => ({ ...record, Weight: weights[record.SetIdentifier] })));
}

/** Empties an assumed target group. Returns a function that fills it again. */
export function loseTargets(s: Scenario, groupName: string): () => void {
  const group = Object.values(elbState(s.world).targetGroups).find(({ name }) => name === groupName);
  const targets = group.targets.splice(0);
  return () => void group.targets.push(...targets);
}

export async function startUntil(s: Scenario, spec: string, share: number): Promise<RunView> {
  const { needsApproval, hash } = await s.plan(spec);
  const run = await s.start(spec);
  if (needsApproval) await s.client.approve(runRef(await s.wait(run)), hash);
  await s.until(() => liveWeights(s).green === share);
  return run;
}

export const control = (s: Scenario, run: RunView, what) => s.client.controlShift(runRef(run), what);

export const refusalOf = (attempt: Promise<unknown>): Promise<string> =>
  attempt.then(
    () => 'It was not refused.',
    (error) => `${error.name}: ${error.message}`,
  );

export const stop = (s: Scenario, { executionArn }: RunView) =>
  s.aws().client(SFNClient).send(new StopExecutionCommand({ executionArn }));

export const QUICK = { steps: [50], interval: '0s', analysis: [], drain: '0s' };

/** A record that is not weighted. */
export const plain = (Name: string, more = {}) => ({
  Name,
  Type: 'A',
  TTL: 300,
  ResourceRecords: [{ Value: '192.0.2.1' }],
  ...more,
});
