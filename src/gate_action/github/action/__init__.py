"""The Action: the stages that each event requires, and the permissions of each stage's container."""
