import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import type { JsonObject } from '../../base/json.js';
import { packageFile } from '../../base/package-files.js';
import { arns, type Home, homePartition, type MachineName, names, queueUrl } from '../../settings/names.js';

/** A state machine's definition as JSON text, with its `${Name}` placeholders still in it. */
export function definitionText(machine: MachineName): string {
  const yaml = readFileSync(packageFile('statemachines', `${machine}.asl.yaml`), 'utf8');
  return JSON.stringify(parse(yaml, { merge: true, maxAliasCount: -1 }));
}

/** What CloudFormation's DefinitionSubstitutions, and the sandbox, put in the placeholders. */
export function definitionSubstitutions(home: Home): Record<string, string> {
  return {
    Partition: homePartition(home),
    WorkflowFunction: arns.function(home, 'workflow'),
    TrafficFunction: arns.function(home, 'traffic'),
    ScheduleFunction: arns.function(home, 'schedule'),
    DeadLetterQueue: queueUrl(home, names.deadLetterQueue(home.name)),
    NotifyFunction: arns.function(home, 'notify'),
    UndeliveredQueue: queueUrl(home, names.undeliveredQueue(home.name)),
    FleetFunction: arns.function(home, 'fleet'),
    WaveMachine: arns.machine(home, 'wave'),
    TrafficMachine: arns.machine(home, 'traffic'),
  };
}

export function loadDefinition(machine: MachineName, home: Home): JsonObject {
  const values = definitionSubstitutions(home);
  const text = definitionText(machine).replace(/\$\{(\w+)\}/g, (_match, name: string) => {
    const value = values[name];
    if (value === undefined) throw new Error(`${machine}.asl.yaml has an unknown placeholder \${${name}}.`);
    return value;
  });
  return JSON.parse(text) as JsonObject;
}
