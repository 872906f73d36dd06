"""Programs that run on a lab's hosts: broadcasts, embedded guests and MPI."""
