subroutine step(n)
  integer, save :: timer(2) = 0, cells(2) = 0
  call TAU_PROFILE_TIMER(timer, 'IO>step  ')
  call TAU_PROFILE_START(timer)
  call TAU_REGISTER_CONTEXT_EVENT(cells, 'cells')
  call TAU_CONTEXT_EVENT(cells, dble(n))
  call TAU_PROFILE_STOP(timer)
end

program waves
  integer, save :: phase(2) = 0
  call TAU_PROFILE_INIT()
  call TAU_PROFILE_SET_NODE(2)
  call TAU_START('waves')
  do i = 1, 2
    call TAU_PHASE_DYNAMIC_ITER(i, phase, 'round')
    call TAU_PHASE_START(phase)
    call step(i)
    call TAU_PHASE_STOP(phase)
  end do
  call TAU_DISABLE_GROUP_NAME('IO')
  call step(3)
  call TAU_METADATA('grid', '4 x 4')
  call TAU_STOP('waves   ')
end
