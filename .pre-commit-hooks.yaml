- id: wheelyard-lint
  name: wheelyard lint
  description: Runs pylint on the staged files, in parallel and with a cache.
  language: python
  entry: wheelyard lint
  args: ["--"] # pre-commit appends the files. Your own `args` must include it too.
  files: \.pyi?$
  require_serial: true # One run sees the findings that span files, and is parallel by itself.
