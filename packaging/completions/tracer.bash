# shellcheck shell=bash
_tracer() {
  local words # Split again, since bash breaks words at = and :.
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}."
  words[-1]=${words[-1]%.}
  mapfile -t COMPREPLY < <("$1" --complete "${words[@]:1}" 2>/dev/null | cut -f 1)
  COMPREPLY=("${COMPREPLY[@]#*=}")
}
complete -o default -F _tracer tracer
