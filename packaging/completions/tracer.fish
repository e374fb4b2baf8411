function __tracer_candidates
    set -l words (commandline --tokenize --current-process --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    $words[1] --complete $words[2..] "$typed" 2>/dev/null | string match --regex '.+'
end

complete --command tracer --condition '__tracer_candidates >/dev/null' --no-files --arguments '(__tracer_candidates)'
