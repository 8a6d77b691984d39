import type { Draft, ResourceRecord } from '../../../model/step.js';
import { FINISHES } from '../../../model/step.js';
import type { Problem } from '../../../spec/problem.js';
import { literal, recordedValue, refreshed, resolved, withDrift } from '../../reconcile.js';
import { mergeFindings } from '../../step-kind.js';
import type { ClusterSubject } from '../cluster-kind.js';
import { stackWarnings } from '../eks/in-flight.js';
import { authenticationMode } from '../eks/reads.js';
import { hopsOf, isStanding, namedVersion } from '../eks/versions.js';
import { settingCommands } from './apply-settings.js';
import { keeping, poolsToKeep, retirement } from './auto-mode.js';
import { accessChanges, accessCommand, type Result, step, wantedBy } from './drafts.js';
import { CREATE } from './eksctl-config.js';
import { fixedFieldChanges } from './fixed-fields.js';
import { harmOf } from './harm.js';
import type { LiveControlPlane } from './live.js';
import { accessRisks } from './lockout.js';
import { holdingMode } from './mode.js';
import type { ControlPlane, ControlPlaneInput } from './record.js';
import { oneWayRisks } from './risks.js';
import { liveOutputs } from './run.js';
import { declaredValue, type LiveCluster, MODE, SETTINGS, settingChanges } from './settings.js';
import { shownSettings } from './shown-settings.js';
import { planVersion, planWait } from './upgrade.js';

function planCreation(subject: ClusterSubject, live: LiveControlPlane, record?: ResourceRecord<ControlPlane>): Result {
  const { config } = subject;
  const wanted = wantedBy(subject);
  const previous = record && recordedValue(record, subject.scope);
  const resuming = subject.live && previous;
  const coreDns = config.kubernetesNetworkConfig?.ipFamily === 'IPv6' && !config.autoModeConfig?.enabled;
  const notes = [
    resuming && FINISHES,
    coreDns && 'With IPv6, eksctl creates CoreDNS with the cluster; a later step waits for it.',
    config.outpost && 'On Outposts, eksctl creates the default add-ons with the cluster.',
  ];
  const input: ControlPlaneInput = {
    wanted,
    previous: resuming ? literal(previous.config) : undefined,
    version: live.version,
    zones: live.zones,
    addons: coreDns ? [{ name: 'coredns' }] : undefined,
  };
  const claim = resuming ? record.applied : wanted;
  const note = notes.filter(Boolean).join(' ') || undefined;
  const guessed = subject.colour && !resuming && !namedVersion(subject);
  const remains = record?.status === 'applied' ? [...live.stacks.keys()].sort().join(', ') : '';
  const destructive = remains ? `What remains of ${subject.cluster} is deleted first: ${remains}.` : undefined;
  return {
    steps: [
      step(subject, {
        action: 'create',
        commands: [CREATE],
        settings: shownSettings(subject, input),
        claim,
        note,
        destructive,
        input,
      }),
    ],
    warnings: guessed
      ? [`metadata.version names no number, so ${subject.cluster} gets Kubernetes ${live.version}.`]
      : [],
  };
}

/** Principals may be moving from aws-auth to the spec's new access entries, so API mode waits until those exist. */
function planLastMode(
  subject: ClusterSubject,
  live: LiveControlPlane,
  wanted: ControlPlane,
): Draft<ControlPlaneInput>[] {
  const { authenticationMode: mode, accessEntries = [] } = resolved(subject.config.accessConfig ?? {}, subject.scope);
  const isComing = accessEntries.some(({ principalARN }) => !live.principals.includes(principalARN));
  if (mode !== 'API' || authenticationMode(subject.live) === 'API' || !isComing) return [];
  const changes = [{ field: MODE, from: 'API_AND_CONFIG_MAP', to: mode }];
  const last = step(subject, {
    action: 'update',
    round: 1,
    commands: settingCommands(changes),
    changes,
    destructive: harmOf(changes),
    risks: [...oneWayRisks(changes), ...accessRisks(subject, live.admitted, changes)],
    note: 'It waits until the new access entries exist.',
    input: { wanted, only: 'mode' },
  });
  return [{ ...last, name: 'authentication-mode', resource: subject.cluster }];
}

function planSettings(
  subject: ClusterSubject,
  live: LiveControlPlane,
  cluster: LiveCluster,
  record: ResourceRecord<ControlPlane>,
): Result {
  const recorded = record.applied;
  const wanted = { ...recorded, ...wantedBy(subject) };
  const applied = resolved(wanted, subject.scope);
  const access = accessChanges(subject, live, recorded);
  const keepPools = poolsToKeep(cluster, applied);
  const input = { claim: recorded, input: { wanted, previous: literal(recorded.config) } };
  const lastMode = planLastMode(subject, live, wanted);
  const holdMode = lastMode.length > 0;
  const later = [...lastMode, ...(keepPools ? [retirement(subject, cluster, applied, input)] : [])];
  const first = holdingMode(keeping(applied, keepPools), holdMode);
  const settings = withDrift(settingChanges(cluster, first, recorded.config), record);
  const warnings = SETTINGS.filter(
    (setting) =>
      setting.fallback === undefined &&
      !setting.field.startsWith('autoModeConfig.') &&
      declaredValue(setting, recorded.config) !== undefined &&
      declaredValue(setting, applied.config) === undefined,
  ).map(({ field }) => `${field} is no longer in the spec. The cluster keeps its present value.`);
  if (settings.length + access.length === 0) {
    const outputs = { ...record.outputs, ...liveOutputs(cluster) };
    const isQuiet = hopsOf(subject).length + later.length + (subject.inFlight?.length ?? 0) === 0;
    return { warnings, steps: later, record: isQuiet ? refreshed(record, wanted, subject.scope, outputs) : [] };
  }
  const update = step(subject, {
    action: 'update',
    commands: [...(access.length > 0 ? [accessCommand(subject)] : []), ...settingCommands(settings)],
    changes: [...access, ...settings],
    claim: recorded,
    destructive: harmOf(settings),
    risks: [...oneWayRisks(settings), ...accessRisks(subject, live.admitted, [...access, ...settings])],
    input: { ...input.input, keepPools, holdMode },
  });
  return { warnings, steps: [update, ...later] };
}

function revisionChanges(subject: ClusterSubject, recorded: ControlPlane): Problem[] {
  const { revision } = subject.spec.lifecycle;
  if (!subject.colour || revision === recorded.revision) return [];
  const message = `The revision changes from ${recorded.revision} to ${revision}.`;
  return [{ document: 'Lifecycle', field: 'revision', message, next: 'Apply builds the other colour.' }];
}

export function planApply(
  subject: ClusterSubject,
  live: LiveControlPlane,
  record?: ResourceRecord<ControlPlane>,
): Result {
  const { cluster } = live;
  const checked = { problems: live.problems };
  if (!record || !cluster || !isStanding(subject)) return mergeFindings(checked, planCreation(subject, live, record));
  const recorded = recordedValue(record, subject.scope);
  const needsNewCluster = [
    ...revisionChanges(subject, recorded),
    ...fixedFieldChanges(cluster, recorded.config, resolved(wantedBy(subject).config, subject.scope)),
  ];
  const own = mergeFindings(
    { ...checked, needsNewCluster },
    planVersion(subject, recorded, live.insights),
    record.status === 'pending' ? planCreation(subject, live, record) : planSettings(subject, live, cluster, record),
  );
  return mergeFindings(planWait(subject, recorded, own.steps), own, { warnings: stackWarnings(subject, live.stacks) });
}
