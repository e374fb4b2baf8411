#compdef tracer
local -a candidates
candidates=(${(f)"$(${~words[1]} --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
candidates=(${candidates/$'\t'/:})
_describe tracer candidates || _files
