# Without these two, each activity waits for the server's next look at its queue.
history.transferProcessorMaxPollRPS:
  - value: 1000
system.enableActivityEagerExecution:
  - value: true
# The server would otherwise report to Temporal's makers.
frontend.enableServerVersionCheck:
  - value: false
