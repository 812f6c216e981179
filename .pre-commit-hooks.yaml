- id: wheelyard-lint
  name: wheelyard lint
  description: Runs pylint on the staged files, in parallel and with a cache.
  language: python
  entry: wheelyard lint
  args: ["--"] # pre-commit appends the files. If you override `args`, keep the "--".
  files: \.pyi?$
  require_serial: true # A single run finds cross-file problems, and is already parallel.
