#!/bin/sh
# Starts Slurm for one node, and runs jobs under it. Each kind of launch records into a folder of its
# own. It must run as root in new network and process namespaces, whose end takes the daemons along.
# TAU is the tau command, STRESS a program with timers, and RING an MPI program.
set -eux
ip link set lo up
# The C library resolves no address unless there is one other than 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
mkdir state spool
export SLURM_CONF="$PWD/slurm.conf"
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,requeue_delay=1
AuthInfo=cred_expire=5
KillWait=2
MailProg=/bin/true
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/controller.pid
SlurmdPidFile=$PWD/node.pid
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=16
PartitionName=all Nodes=ALL Default=YES State=UP
END
slurmctld -D >controller.log 2>&1 &
slurmd -D >node.log 2>&1 &
until sinfo --noheader 2>/dev/null | grep -q idle; do sleep 0.5; done

export WORK="$TAU run -q -- $STRESS calls 10"
mkfifo never
PROFILEDIR=limit sbatch --wait -n 2 --time 1 --wrap "srun $TAU run -- sh -c '$STRESS paused 10 <>never'" &
limited=$!

for plugin in none pmi2 pmix; do
    for _ in 1 2; do
        # shellcheck disable=SC2086
        PROFILEDIR=steps srun -n 2 --mpi=$plugin $WORK
    done
done
PROFILEDIR=world srun -n 2 --mpi=pmix "$TAU" run -q --mpi -- "$RING"

# Into the shell of `srun --pty` are typed two programs, and then two steps.
cat >commands <<END
PROFILEDIR=typed $WORK
PROFILEDIR=typed $WORK
PROFILEDIR=nested srun --overlap -n 2 --mpi=none $WORK
PROFILEDIR=nested srun --overlap -n 2 --mpi=none $WORK
END
for options in "--mpi=pmi2 -n 2" "--mpi=pmix -n 2"; do
    script -qec "srun $options --pty sh -c '[ -t 0 ] && sh commands; true'" /dev/null <>never
done

# shellcheck disable=SC2016
PROFILEDIR=requeued sbatch -n 2 --requeue --wrap 'srun --mpi=pmi2 $WORK
    [ -n "${SLURM_RESTART_COUNT-}" ] || { scontrol requeue $SLURM_JOB_ID; sleep 60; }'
wait $limited || true
while squeue --noheader | grep -q .; do sleep 1; done
