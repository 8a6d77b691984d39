import { Aws } from 'aws-cdk-lib';
import { EVENT_SOURCE } from '../../engine/events.js';
import { hasReceivers } from '../../engine/notifications/subscriptions.js';
import { LAYERS, type Layer } from '../../model/stages.js';
import {
  arns,
  type FunctionName,
  type MachineName,
  names,
  regionalArn,
  type TargetRole,
} from '../../settings/names.js';
import { CATALOGS } from '../../store/keys.js';
import type { Site } from '../site.js';
import { ANY, allow, decryptSecrets, type Grant, iamArn } from './grant.js';
import { sourceGrants } from './metrics.js';

/** Who may assume each of a target's roles, by the name of their own role. */
export const TARGET_USERS: Record<TargetRole, string[]> = {
  read: ['api', 'workflow', 'schedule', 'fleet'],
  substrate: ['substrate-job'],
  cluster: ['cluster-job'],
  platform: ['platform-job'],
  traffic: ['traffic', 'workflow', 'finalizer'],
};

// A managed policy lists about 390 accounts, and a role may have ten such policies.
const ACCOUNT_LISTS = 4;

/** An account's list follows from its id, so that registering another never moves it while it is in use. */
const listOf = (accountId: string): string => `accounts-${(Number(accountId) || 0) % ACCOUNT_LISTS}`;

function assumeTargets({ settings }: Site, user: string): Grant {
  const roles = Object.entries(TARGET_USERS).flatMap(([role, users]) =>
    users.includes(user) ? [role as TargetRole] : [],
  );
  const accounts = [...new Set(Object.values(settings.targets).map((target) => target.accountId))];
  const rolesIn = (account: string): string[] =>
    roles.map((role) => iamArn(`role/${names.targetRole(settings.name, role)}`, account));
  const pieces = [...new Set(accounts.map(listOf))].map((list) => {
    const listed = accounts.filter((account) => listOf(account) === list);
    return [list, allow('sts', 'AssumeRole', rolesIn('*'), { StringEquals: { 'aws:ResourceAccount': listed } })];
  });
  return { ...allow('sts', 'AssumeRole', accounts.flatMap(rolesIn)), pieces: Object.fromEntries(pieces) };
}

const tableArn = ({ home, settings }: Site): string => regionalArn(home, 'dynamodb', `table/${settings.table}`);
const bucketArn = ({ settings }: Site): string => `arn:${Aws.PARTITION}:s3:::${settings.bucket}`;

function projectArns({ home, options }: Site): string[] {
  const projects = LAYERS.flatMap((layer) =>
    networksOf(options, layer).map((network) => names.project(home.name, layer, network)),
  );
  return projects.map((project) => regionalArn(home, 'codebuild', `project/${project}`));
}

/** The networks that a layer has a project in; undefined is none. The substrate never talks to a cluster. */
export function networksOf(options: Site['options'], layer: Layer): (string | undefined)[] {
  return [undefined, ...(layer === 'substrate' ? [] : Object.keys(options.networks))];
}

function objects(site: Site, { read, write }: { read: string[]; write: string[] }): Grant[] {
  const under = (prefixes: string[]): string[] => prefixes.map((prefix) => `${bucketArn(site)}/${prefix}/*`);
  // Without ListBucket, a missing object is AccessDenied instead of NoSuchKey.
  return [
    allow('s3', 'ListBucket', [bucketArn(site)]),
    allow('s3', 'GetObject', under(read)),
    allow('s3', 'PutObject', under(write)),
  ];
}

/** A start may override a project's settings. Any of these would let it run other code under the job's role. */
const CODE_OVERRIDES = [
  'source',
  'source.buildspec',
  'source.location',
  'secondarySources',
  'cache',
  'environment.image',
  'environment.fleet.fleetArn',
  'serviceRole',
];

const ONLY_TRIALS: Grant['conditions'] = {
  Null: Object.fromEntries(CODE_OVERRIDES.map((key) => [`codebuild:${key}`, 'true'])),
  // Without EKSTAGE_ORDER the runner takes no step, and a variable such as NODE_OPTIONS would be code too.
  'ForAllValues:StringEquals': {
    'codebuild:environment.environmentVariables.name': ['EKSTAGE_TABLE', 'EKSTAGE_BUCKET', 'EKSTAGE_TRIAL'],
  },
};

function doctorGrants(site: Site): Grant[] {
  const orders = LAYERS.map((layer) => `${bucketArn(site)}/orders/${layer}/_trials/*`);
  // By prefix, because a second list of many networks' projects would not fit in the policy.
  const readable = LAYERS.map((layer) =>
    regionalArn(site.home, 'codebuild', `project/${names.project(site.home.name, layer)}*`),
  );
  return [
    allow('s3', 'PutObject', orders),
    allow('codebuild', 'BatchGetProjects BatchGetBuilds', readable),
    allow('codebuild', 'StartBuild', projectArns(site), ONLY_TRIALS),
    allow('sns', 'ListSubscriptionsByTopic', [arns.topic(site.home)]),
    invoke(site, 'traffic'),
    ...(hasReceivers(site.settings) ? [invoke(site, 'notify')] : []),
  ];
}

type EngineFunction = Exclude<FunctionName, 'notify'>;

function ownGrants(site: Site): Record<EngineFunction, Grant[]> {
  const { home, settings } = site;
  const executions = [arns.execution(home, 'run', '*')];
  const schedules = [regionalArn(home, 'scheduler', `schedule/${names.scheduleGroup(home.name)}/*`)];
  const metricKeys = Object.values(settings.metricSources).flatMap(({ secret }) =>
    secret ? regionalArn(home, 'secretsmanager', `secret:${secret}-??????`) : [],
  );
  const start = (...machines: MachineName[]): Grant =>
    allow(
      'states',
      'StartExecution',
      machines.map((machine) => arns.machine(home, machine)),
    );
  // IAM lists no resource type for this action. The task token is what limits it.
  const wake = allow('states', 'SendTaskSuccess', ANY);
  const keepSchedules = [
    allow('scheduler', 'CreateSchedule UpdateSchedule DeleteSchedule', schedules),
    allow('iam', 'PassRole', [arns.role(home, 'scheduler')], {
      StringEquals: { 'iam:PassedToService': 'scheduler.amazonaws.com' },
    }),
  ];
  const finish = [allow('codebuild', 'BatchGetBuilds StopBuild', projectArns(site)), ...keepSchedules];
  const runs = ['specs', 'plans', 'orders', 'progress'];
  const planning = ['stored-plans', 'reads', CATALOGS];
  return {
    api: [
      ...doctorGrants(site),
      ...objects(site, {
        // It may plan a retry, which has the catalog of the run that it repeats.
        read: [...runs, 'logs', 'stored-plans', 'uploads', CATALOGS, 'fleets'],
        write: ['specs', 'stored-plans', 'uploads', CATALOGS, 'fleets'],
      }),
      start('run', 'plan', 'fleet-plan', 'rollout'),
      wake,
      allow('states', 'StopExecution', executions),
      allow('scheduler', 'DeleteSchedule', schedules),
    ],
    workflow: [
      ...objects(site, {
        read: [...runs, ...planning],
        write: ['plans', ...planning, 'orders', 'progress/platform', 'logs/platform'],
      }),
      wake,
      ...finish,
    ],
    traffic: [
      ...objects(site, {
        read: ['orders/platform', 'progress/platform'],
        write: ['progress/platform', 'logs/platform'],
      }),
      allow('secretsmanager', 'GetSecretValue', metricKeys),
      decryptSecrets(metricKeys),
      ...sourceGrants(site),
    ],
    finalizer: [
      ...objects(site, { read: runs, write: ['progress/platform', 'logs/platform'] }),
      start('run', 'rollout'),
      wake,
      allow('states', 'DescribeExecution StopExecution', executions),
      allow('states', 'DescribeExecution', [arns.execution(home, 'rollout', '*')]),
      ...finish,
    ],
    schedule: [
      ...objects(site, { read: ['specs'], write: ['specs', 'stored-plans'] }),
      start('run', 'plan', 'turn', 'fleet-plan'),
      keepDeadLetter(site),
    ],
    fleet: [
      ...objects(site, { read: ['specs', 'plans', 'fleets', ...planning], write: ['specs', 'fleets', ...planning] }),
      start('run', 'plan', 'rollout'),
      wake,
      invoke(site, 'traffic'),
      ...keepSchedules,
    ],
  };
}

const TABLE_ACTIONS: Record<EngineFunction, string> = {
  api: 'GetItem Query PutItem DeleteItem',
  workflow: 'GetItem Query PutItem DeleteItem',
  traffic: 'GetItem PutItem DeleteItem',
  finalizer: 'GetItem Query PutItem DeleteItem',
  schedule: 'GetItem Query PutItem UpdateItem',
  fleet: 'GetItem Query PutItem',
};

const keepDeadLetter = ({ home }: Site): Grant => allow('sqs', 'SendMessage', [arns.deadLetterQueue(home)]);
const keepUndelivered = ({ home }: Site): Grant => allow('sqs', 'SendMessage', [arns.undeliveredQueue(home)]);

/** It talks to the internet, so it can reach neither the store nor a target. */
function notifyGrants(site: Site): Grant[] {
  const { home, settings } = site;
  const secrets = new Set(Object.values(settings.receivers).map(({ secret }) => secret));
  const addresses = [...secrets].map((secret) => regionalArn(home, 'secretsmanager', `secret:${secret}-??????`));
  return [
    allow('secretsmanager', 'GetSecretValue', addresses),
    decryptSecrets(addresses),
    allow('states', 'StartExecution', [arns.machine(home, 'notify')]),
    keepUndelivered(site),
  ];
}

export function functionGrants(site: Site, fn: FunctionName): Grant[] {
  if (fn === 'notify') return notifyGrants(site);
  const { home } = site;
  return [
    allow('dynamodb', TABLE_ACTIONS[fn], [tableArn(site)]),
    allow('events', 'PutEvents', [regionalArn(home, 'events', 'event-bus/default')], {
      'ForAllValues:StringEquals': { 'events:source': EVENT_SOURCE },
    }),
    allow('sns', 'Publish', [arns.topic(home)]),
    assumeTargets(site, fn),
    ...ownGrants(site)[fn],
  ];
}

/** A job reads its order, its progress and the lock, and writes only its own layer's progress, logs and tool cache. */
export function jobGrants(site: Site, layer: Layer): Grant[] {
  const own = (...prefixes: string[]): string[] => prefixes.map((prefix) => `${prefix}/${layer}`);
  return [
    allow('dynamodb', 'GetItem', [tableArn(site)], {
      'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': ['TARGET#*'] },
    }),
    ...objects(site, { read: own('orders', 'progress', 'tools'), write: own('progress', 'logs', 'tools') }),
    // This is how it reports a job's end. It can read the task tokens of its own layer's jobs only.
    allow('states', 'SendTaskSuccess', ANY),
    assumeTargets(site, `${layer}-job`),
    ...(networksOf(site.options, layer).length > 1 ? inNetworks(site) : []),
  ];
}

/** What CodeBuild needs, as the project's role, to put a build in a VPC. */
function inNetworks({ home, options }: Site): Grant[] {
  // A shared subnet's ARN holds its owner's account. Its id is unique without one.
  const subnets = Object.values(options.networks).flatMap((network) =>
    network.subnetIds.map((id) => regionalArn({ ...home, accountId: '*' }, 'ec2', `subnet/${id}`)),
  );
  return [
    allow(
      'ec2',
      'CreateNetworkInterface DeleteNetworkInterface DescribeNetworkInterfaces DescribeDhcpOptions DescribeSecurityGroups DescribeSubnets DescribeVpcs',
      ANY,
    ),
    allow('ec2', 'CreateNetworkInterfacePermission', [regionalArn(home, 'ec2', 'network-interface/*')], {
      StringEquals: { 'ec2:AuthorizedService': 'codebuild.amazonaws.com' },
      ArnEquals: { 'ec2:Subnet': subnets },
    }),
  ];
}

export function invoke({ home }: Site, fn: FunctionName): Grant {
  return allow('lambda', 'InvokeFunction', [arns.function(home, fn)]);
}

export function machineGrants(site: Site, machine: MachineName): Grant[] {
  const { home } = site;
  if (machine === 'notify') return [invoke(site, 'notify'), keepUndelivered(site)];
  if (machine === 'traffic') return [invoke(site, 'traffic')];
  if (machine === 'turn') return [invoke(site, 'schedule'), keepDeadLetter(site)];
  if (machine === 'plan') return [invoke(site, 'workflow')];
  if (machine === 'fleet-plan' || machine === 'wave') return [invoke(site, 'fleet')];
  // Step Functions learns that a build or a child has ended through rules of its own, which it makes as this role.
  const hearing = (rule: string): Grant =>
    allow('events', 'PutRule PutTargets DescribeRule', [regionalArn(home, 'events', `rule/${rule}`)]);
  const running = (child: MachineName): Grant[] => [
    allow('states', 'StartExecution', [arns.machine(home, child)]),
    allow('states', 'DescribeExecution StopExecution', [arns.execution(home, child, '*')]),
    hearing('StepFunctionsGetEventsForStepFunctionsExecutionRule'),
  ];
  if (machine === 'rollout') return [invoke(site, 'fleet'), ...running('wave')];
  return [
    invoke(site, 'workflow'),
    allow('codebuild', 'StartBuild StopBuild BatchGetBuilds', projectArns(site)),
    hearing('StepFunctionsGetEventForCodeBuildStartBuildRule'),
    ...running('traffic'),
  ];
}
