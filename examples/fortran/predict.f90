! Reads rows from standard input and prints a saved model's outputs.
!
!   gfortran predict.f90 $(pkg-config --libs rbfnet) -o predict
!   ./predict net.rbf < rows.txt
!
! A batch is x(n_features, n_rows): Fortran's columns are the library's rows.
module rbfnet
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    integer(c_int) function rbfnet_load(path, model) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), intent(out) :: model
    end function

    integer(c_int64_t) function rbfnet_n_features(model) bind(c)
      import
      type(c_ptr), value :: model
    end function

    integer(c_int64_t) function rbfnet_n_outputs(model) bind(c)
      import
      type(c_ptr), value :: model
    end function

    integer(c_int) function rbfnet_predict_f64(model, x, n_rows, n_features, out, out_len, n_threads) bind(c)
      import
      type(c_ptr), value :: model
      real(c_double), intent(in) :: x(*)
      real(c_double), intent(out) :: out(*)
      integer(c_int64_t), value :: n_rows, n_features, out_len
      integer(c_int), value :: n_threads
    end function

    subroutine rbfnet_free(model) bind(c)
      import
      type(c_ptr), value :: model
    end subroutine

    type(c_ptr) function rbfnet_last_error() bind(c)
      import
    end function

    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  subroutine check(status)
    use, intrinsic :: iso_fortran_env, only: error_unit
    integer(c_int), intent(in) :: status
    character(kind=c_char), pointer :: message(:)

    if (status == 0) return
    call c_f_pointer(rbfnet_last_error(), message, [strlen(rbfnet_last_error())])
    write (error_unit, '(*(a))') message
    stop 1
  end subroutine
end module

program predict
  use rbfnet
  implicit none
  character(4096) :: path
  type(c_ptr) :: model
  real(c_double), allocatable :: x(:), y(:)
  integer(c_int64_t) :: d, k
  integer :: ended

  call get_command_argument(1, path)
  call check(rbfnet_load(trim(path)//c_null_char, model))
  d = rbfnet_n_features(model)
  k = rbfnet_n_outputs(model)
  allocate (x(d), y(k))
  do
    read (*, *, iostat=ended) x
    if (ended /= 0) exit
    call check(rbfnet_predict_f64(model, x, 1_c_int64_t, d, y, k, 0))
    print '(*(es25.16e3))', y
  end do
  call rbfnet_free(model)
end program
