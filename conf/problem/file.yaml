_target_: eqdiscover.problems.file.File
path: null  # a file, or a list of files that are runs of the same system

# Which columns or variables are which. With null, their names decide.
time: null  # or none, for a table with no time
space: null
fields: null
given: []  # fields that may stand on the right, and get no equation of their own
run: null  # the column or dimension that tells runs apart, or none
step: null  # the time between rows, for a table with no time column

header: null  # the number of the line that holds the columns' names, from 1; 0 if there is none
decimal: null  # point or comma
date_format: null  # such as '%d/%m/%Y %H:%M' or '%M:%S'
target: ${target}  # a target made of columns needs no coordinates
model: ${model}
