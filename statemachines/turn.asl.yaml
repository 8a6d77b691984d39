Comment: Holds a scheduled drift check until its turn. The input is {seconds, firing}.
QueryLanguage: JSONata
StartAt: Wait for its turn
States:
  Wait for its turn:
    Type: Wait
    Seconds: "{% $states.input.seconds %}"
    Next: Deliver it again

  Deliver it again:
    Type: Task
    Resource: arn:${Partition}:states:::lambda:invoke
    Arguments:
      FunctionName: ${ScheduleFunction}
      # As Scheduler does, so that Lambda retries a check that fails and then sends it to the dead-letter queue.
      InvocationType: Event
      Payload: "{% $states.context.Execution.Input.firing %}"
    Output: {}
    Retry:
      - ErrorEquals: [States.TaskFailed]
        IntervalSeconds: 2
        BackoffRate: 2
        MaxDelaySeconds: 300
        MaxAttempts: 20
        JitterStrategy: FULL
    Catch:
      - ErrorEquals: [States.ALL]
        Next: Keep it as a dead letter
    End: true

  Keep it as a dead letter:
    Type: Task
    Resource: arn:${Partition}:states:::sqs:sendMessage
    Arguments:
      QueueUrl: ${DeadLetterQueue}
      MessageBody: "{% $string($merge([$states.context.Execution.Input.firing, {'error': $states.input.Cause}])) %}"
    Retry:
      - ErrorEquals: [States.ALL]
        IntervalSeconds: 2
        BackoffRate: 2
        MaxAttempts: 10
    Next: Not accepted

  Not accepted:
    Type: Fail
    Error: NotAccepted
    Cause: Lambda did not accept the check. It is in the dead-letter queue.
