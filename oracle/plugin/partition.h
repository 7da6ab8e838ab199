// The plugin headers include libiberty's partition.h but lack it.  This is as much as finding a class takes.

struct partition_elem { partition_elem *next; int class_element; unsigned class_count; };
typedef struct partition_def { int num_elements; partition_elem elements[1]; } *partition;

#define partition_find(PARTITION, ELEMENT) ((PARTITION)->elements[ELEMENT].class_element)
