# Earlier windows train, the last but one validates, the last tests.
name: temporal
